"""The stages of the pipeline as plain functions. Each reuses its finished output while its inputs are unchanged."""

import json
import logging
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from facialgan.bundle import describe
from facialgan.checksums import fingerprint, sha256_of
from facialgan.config import Config
from facialgan.data.manifest import Dataset
from facialgan.errors import InputError
from facialgan.storage import fetch, is_remote
from facialgan.training.checkpoint import CheckpointFolder
from facialgan.training.tracking import Tracker
from flows import jobs
from flows.cache import CHECKSUMS, cached, locked, publishing
from flows.jobs import Job
from flows.models import LABELLER, resolve_model
from infra.provenance import code_version, release
from infra.ray.launcher import available_resources, launch
from infra.settings import Settings

DRAWN_FACES = 1500

log = logging.getLogger("facialgan")


def estimate(config: Config, settings: Settings) -> None:
    """Say how long the GAN will take, on a device of the kind that will train it."""
    _call(jobs.estimate, asdict(config), "estimate", settings, Tracker(), workers=1 if settings.ray_address else 0)


def draw(config: Config, settings: Settings) -> str:
    """The demo's faces, as a source for `shard`."""
    from data_prep.drawn import write_drawn_faces

    def make(location: str) -> None:
        with publishing(location) as folder:
            write_drawn_faces(folder / "faces", DRAWN_FACES, config.model.size)

    here = replace(settings, storage=str(settings.cache))
    return cached("drawn", fingerprint(release(), DRAWN_FACES, config.model.size), here, make) + "/faces"


def shard(source: str, config: Config, settings: Settings, tracker: Tracker, labeller: Path | None = None) -> Dataset:
    """`labeller`, or else the champion, segments photos that come without masks. Those then stay as labelled."""
    from data_prep import prepare, source_stamp

    data, size = config.data, config.model.size
    beside = [
        path for path in (data.masks, data.table) if path and (is_remote(path) or Path(path).expanduser().exists())
    ]
    name = fingerprint(release(), [*map(source_stamp, [source, *beside])], size, data)
    out = f"{settings.storage}/shards/{name}"
    model: Path | Callable[[], Path] = labeller or (lambda: resolve_model(LABELLER, settings))
    with locked(f"shards-{name}", settings):
        with suppress(InputError):  # there are none yet, or they are damaged
            dataset = prepare(Dataset.open(out).location, out, size)
            log.info("Reusing %s.", out)
            return dataset
        dataset = prepare(source, out, size, data, detector=settings.detector, model=model, tracker=tracker)
    if not settings.ray_address or is_remote(dataset.location) or not is_remote(settings.storage):
        return dataset

    def upload(location: str) -> None:  # the source was a shard directory, and on this machine only
        with publishing(location) as folder:
            shutil.copytree(dataset.location, folder, ignore=shutil.ignore_patterns(CHECKSUMS), dirs_exist_ok=True)

    return Dataset.open(cached("inputs", dataset.fingerprint, settings, upload))


def segmenter(dataset: Dataset, config: Config, settings: Settings, tracker: Tracker, start: Path | None = None) -> str:
    name = fingerprint(
        release(), dataset.fingerprint, config.model.segmenter_width, config.segmenter, config.seed, _weights(start)
    )
    return _stage("segmenter", "segmenters", name, dataset, config, settings, tracker, _shared(start, settings))


def judges_location(dataset: Dataset, config: Config, settings: Settings, tracker: Tracker) -> str:
    from evaluation.stages import judges_fingerprint

    name = fingerprint(release(), judges_fingerprint(dataset, config.evaluation))
    return _stage("judges", "judges", name, dataset, config, settings, tracker, {})


def judges(dataset: Dataset, config: Config, settings: Settings, tracker: Tracker) -> Path:
    return fetch(judges_location(dataset, config, settings, tracker))


def recipe_fingerprint(config: Config) -> str:
    """All of a config that can change the trained model."""
    training = replace(config.training, accumulate=1, checkpoint_minutes=1, keep_checkpoints=1, compile=None)
    return fingerprint(config.seed, config.data, config.model, config.segmenter, training, config.evaluation)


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
    name = fingerprint(release(), dataset.fingerprint, recipe_fingerprint(config), _weights(start))
    checkpoints, trained = f"{settings.storage}/checkpoints/{name}", []

    def make(location: str) -> None:
        inputs = {"segmenter": segmenter, "judges": judges, "checkpoints": checkpoints, **_shared(start, settings)}
        provenance = {"code": code_version(), "started_from": _weights(start) or ""}
        _run(Job("gan", config, dataset.location, location, inputs, provenance), settings, tracker, workers)
        CheckpointFolder(checkpoints, keep=0).clear()  # the last state is now beside the model
        trained.append(location)

    return fetch(cached("models", name, settings, make)), bool(trained)


def evaluate(model: Path, dataset: Dataset, judges: str, config: Config, settings: Settings, tracker: Tracker) -> Path:
    """The folder of the report."""
    pretrained = [name and _content(name) for name in (settings.arcface, settings.detector)]
    trained = json.loads((fetch(judges) / CHECKSUMS).read_text())
    name = fingerprint(release(), _weights(model), dataset.fingerprint, config.evaluation, trained, pretrained)
    inputs = {"judges": judges, **_shared(model, settings, "model")}
    return fetch(_stage("evaluate", "reports", name, dataset, config, settings, tracker, inputs))


def _stage(
    work: str,
    kind: str,
    name: str,
    dataset: Dataset,
    config: Config,
    settings: Settings,
    tracker: Tracker,
    inputs: Mapping[str, str],
) -> str:
    """A job for one device: on the cluster if there is one, and else in this process."""
    workers = 1 if settings.ray_address else 0
    return cached(
        kind,
        name,
        settings,
        lambda out: _run(Job(work, config, dataset.location, out, inputs), settings, tracker, workers),
    )


def _run(job: Job, settings: Settings, tracker: Tracker, workers: int) -> None:
    values = asdict(replace(job, arcface=settings.arcface, detector=settings.detector))
    _call(jobs.run, values, f"{job.work} stage", settings, tracker, workers)


def _call(
    function: Callable[..., None],
    values: Mapping[str, Any],
    name: str,
    settings: Settings,
    tracker: Tracker,
    workers: int,
) -> None:
    if workers:
        job, resources = f"{function.__module__}:{function.__name__}", available_resources(settings)
        launch(job, values, name=name, workers=workers, resources=resources, settings=settings, tracker=tracker)
    else:
        function(values, None, tracker)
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

    return {
        role: cached("inputs", fingerprint(_weights(model), sorted(f.name for f in model.iterdir())), settings, make)
    }


def _weights(model: Path | None) -> str | None:
    return describe(model)["sha256"] if model else None


def _content(name: str) -> str:
    return sha256_of(Path(name)) if Path(name).is_file() else name
