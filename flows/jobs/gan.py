"""Train the GAN, as one of its ranks."""

import os

from safetensors.torch import load_model

from evaluation.probe import Probe
from facialgan.bundle import describe
from facialgan.data.manifest import Dataset
from facialgan.device import Compute
from facialgan.networks.segmenter import Segmenter
from facialgan.training.retouching import new_parser
from facialgan.training.run import GanRun
from facialgan.training.tracking import Tracker
from flows.cache import publishing
from flows.jobs import WEIGHTS, Job
from infra.provenance import code_version
from infra.settings import Settings


def work(job: Job, dataset: Dataset, compute: Compute, tracker: Tracker) -> None:
    segmenter = (
        new_parser(Dataset.open(job.inputs["close_ups"]), job.config.retouching)
        if "close_ups" in job.inputs
        else Segmenter(dataset.size, job.config.model.segmenter_width, len(dataset.domains), dataset.scheme.merged)
    )
    load_model(segmenter, job.folder("segmenter") / WEIGHTS)
    start, shorter = job.optional("start"), job.optional("shorter")
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(Settings.from_environment().cache / "compiled")
    gan = GanRun(job.config, dataset, segmenter, job.inputs["checkpoints"], compute, tracker, start, shorter)
    if not gan.leader:
        gan.train()
        return
    gan.train(Probe(dataset, job.folder("judges"), job.config.evaluation, job.arcface, job.detector))
    with publishing(job.out) as out:
        gan.write_model(out, {"code": code_version(), "started_from": describe(start)["sha256"] if start else ""})
