"""The stages of the pipeline as plain functions. Each reuses its finished output while its inputs are unchanged."""

import logging
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from evaluation.judges.arcface import DEFAULT_ARCFACE
from facialgan.bundle import describe
from facialgan.checksums import fingerprint, sha256_of
from facialgan.config import Config
from facialgan.config.model import ModelConfig
from facialgan.data.manifest import Dataset
from facialgan.editing.detection import DEFAULT_DETECTOR
from facialgan.errors import InputError
from facialgan.storage import fetch, is_remote
from facialgan.training import CHECKPOINT
from facialgan.training.checkpoint import CheckpointFolder
from facialgan.training.tracking import Tracker
from flows import jobs
from flows.cache import CHECKSUMS, cached, locked, publishing
from flows.jobs import Job
from flows.models import LABELLER, resolve_model
from flows.naming import chosen, output_checksum, pretrained_checksum, stage_name
from infra.provenance import code_version
from infra.ray.launcher import available_resources, launch
from infra.settings import Settings

DRAWN_FACES = 1500

log = logging.getLogger("facialgan")


def draw(config: Config, settings: Settings) -> str:
    """The demo's faces, as a source for `shard`."""
    from data_prep.drawn import write_drawn_faces

    def make(location: str) -> None:
        with publishing(location) as folder:
            write_drawn_faces(folder / "faces", DRAWN_FACES, config.model.size)

    here = replace(settings, storage=str(settings.cache))
    return cached("drawn", stage_name(["data_prep.drawn"], [DRAWN_FACES, config.model.size]), here, make) + "/faces"


@dataclass
class _NeedsLabelling(Exception):
    model: Path


def source_name(source: str, config: Config) -> str:
    """Changes with the source's files, and with how they are read."""
    from data_prep import source_stamp

    data = config.data
    beside = [
        path for path in (data.masks, data.table) if path and (is_remote(path) or Path(path).expanduser().exists())
    ]
    return stage_name(["data_prep"], [data, config.model.size], map(source_stamp, [source, *beside]))


def shard(source: str, config: Config, settings: Settings, tracker: Tracker, labeller: Path | None = None) -> Dataset:
    """`labeller`, or else the champion, segments photos that come without masks. Only then is it an input."""
    from data_prep import prepare

    def sharded(name: str, model: Path | Callable[[], Path]) -> Dataset:
        out, size = f"{settings.storage}/shards/{name}", config.model.size
        with locked(f"shards-{name}", settings):
            with suppress(InputError):  # there are none yet, or they are damaged
                dataset = prepare(Dataset.open(out).location, out, size)
                log.info("Reusing %s.", out)
                return dataset
            return prepare(source, out, size, config.data, detector=settings.detector, model=model, tracker=tracker)

    def needs_labelling() -> Path:
        raise _NeedsLabelling(labeller or resolve_model(LABELLER, settings))

    try:
        dataset = sharded(name := source_name(source, config), needs_labelling)
    except _NeedsLabelling as need:
        detector = pretrained_checksum(settings.detector or DEFAULT_DETECTOR)
        dataset = sharded(fingerprint(name, _weights(need.model), detector), need.model)
    if not settings.ray_address or is_remote(dataset.location) or not is_remote(settings.storage):
        return dataset

    def upload(location: str) -> None:  # the source was a shard directory, and on this machine only
        with publishing(location) as folder:
            shutil.copytree(dataset.location, folder, ignore=shutil.ignore_patterns(CHECKSUMS), dirs_exist_ok=True)

    return Dataset.open(cached("inputs", dataset.fingerprint, settings, upload))


def segmenter(dataset: Dataset, config: Config, settings: Settings, tracker: Tracker, start: Path | None = None) -> str:
    read = [config.model.segmenter_width, config.segmenter, config.seed, config.training.precision]
    name = stage_name(["flows.jobs.segmenter"], read, [dataset.fingerprint, _weights(start)])
    job = Job("segmenter", config, dataset.location, inputs=_shared(start, settings))
    return cached("segmenters", name, settings, partial(_run, job, settings, tracker))


def judges(dataset: Dataset, config: Config, settings: Settings, tracker: Tracker) -> str:
    own = config.evaluation.judges
    inputs = [dataset.fingerprint, pretrained_checksum(own.classifier_start)]
    name = stage_name(["flows.jobs.judges"], [own, config.evaluation.precision], inputs)
    return cached("judges", name, settings, partial(_run, Job("judges", config, dataset.location), settings, tracker))


def recipe_fingerprint(config: Config) -> str:
    """All that a user can choose and that can change the trained model."""
    return fingerprint(*map(chosen, [config.data, config.segmenter, config.evaluation.judges, *_gan_settings(config)]))


def gan(
    dataset: Dataset,
    segmenter: str,
    judges: str,
    config: Config,
    settings: Settings,
    tracker: Tracker,
    workers: int,
    start: Path | None = None,
) -> tuple[Path, bool]:
    """The model's folder, and whether it was trained now. The number of workers has no part in its name."""
    inputs = [dataset.fingerprint, *map(output_checksum, (segmenter, judges)), _weights(start), _state(start)]
    inputs += [*map(pretrained_checksum, config.training.pretrained().values()), *_recognisers(config, settings)]
    name = stage_name(["flows.jobs.gan", _recipe(config.model.architecture)], _gan_settings(config), inputs)
    checkpoints, trained = f"{settings.storage}/checkpoints/{name}", []

    def make(location: str) -> None:
        inputs = {"segmenter": segmenter, "judges": judges, "checkpoints": checkpoints, **_shared(start, settings)}
        provenance = {"code": code_version(), "started_from": _weights(start) or ""}
        _run(Job("gan", config, dataset.location, "", inputs, provenance), settings, tracker, location, workers)
        CheckpointFolder(checkpoints, keep=0).clear()  # the last state is now beside the model
        trained.append(location)

    return fetch(cached("models", name, settings, make)), bool(trained)


def evaluate(model: Path, dataset: Dataset, judges: str, config: Config, settings: Settings, tracker: Tracker) -> Path:
    """The folder of the report."""
    inputs = [dataset.fingerprint, _weights(model), output_checksum(judges), *_recognisers(config, settings)]
    inputs += map(pretrained_checksum, config.evaluation.pretrained())
    name = stage_name(
        ["flows.jobs.evaluate", _recipe(describe(model)["model"].get("architecture", ModelConfig.architecture))],
        [config.evaluation],
        inputs,
    )
    job = Job("evaluate", config, dataset.location, inputs={"judges": judges, **_shared(model, settings, "model")})
    return fetch(cached("reports", name, settings, partial(_run, job, settings, tracker)))


def _gan_settings(config: Config) -> list[Any]:
    """The probe's count too, since it chooses the snapshot."""
    training = replace(config.training, accumulate=1, checkpoint_minutes=1, keep_checkpoints=1, compile=None)
    probe = config.evaluation
    return [config.seed, config.model, training, probe.probe_sources, probe.seed, probe.precision]


def _recipe(architecture: str) -> str:
    return f"facialgan.recipes.{architecture}.spec"


def _recognisers(config: Config, settings: Settings) -> list[str | None]:
    if config.evaluation.judges.train_embedder or not config.evaluation.metrics.identity:
        return []
    return [*map(pretrained_checksum, (settings.arcface or DEFAULT_ARCFACE, settings.detector or DEFAULT_DETECTOR))]


def _run(job: Job, settings: Settings, tracker: Tracker, out: str, workers: int | None = None) -> None:
    """By default it is a job for one device: on the cluster if there is one, and else in this process."""
    values = asdict(replace(job, out=out, arcface=settings.arcface, detector=settings.detector))
    if workers := int(bool(settings.ray_address)) if workers is None else workers:
        name, resources = f"{job.work} stage", available_resources(settings)
        launch(
            "flows.jobs:run",
            values,
            name=name,
            workers=workers,
            resources=resources,
            settings=settings,
            tracker=tracker,
        )
    else:
        jobs.run(values, None, tracker)
        torch.cuda.empty_cache()  # a later stage's workers need the GPU's memory


def _shared(model: Path | None, settings: Settings, role: str = "start") -> dict[str, str]:
    """A model as a job's input. A cluster's nodes can read it only from storage."""
    if model is None:
        return {}
    if not settings.ray_address:
        return {role: str(model.absolute())}

    def make(location: str) -> None:
        with publishing(location) as folder:
            for file in (*model.glob("*.safetensors"), *model.glob("*.json")):
                if file.name != CHECKSUMS:
                    shutil.copy(file, folder)

    return {role: cached("inputs", fingerprint(_weights(model), _state(model)), settings, make)}


def _weights(model: Path | None) -> str | None:
    return describe(model)["sha256"] if model else None


def _state(model: Path | None) -> str | None:
    return sha256_of(model / CHECKPOINT) if model and (model / CHECKPOINT).exists() else None
