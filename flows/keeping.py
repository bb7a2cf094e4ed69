"""What a version keeps beside its model, so that its successors can be judged: a regression set, and its judges."""

import json
import shutil
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from mlflow import MlflowException
from PIL import Image

from data_prep.decoding import Decoded
from data_prep.spool import spool_face
from data_prep.writer import write_shards
from evaluation.stages import held_out
from facialgan.bundle import describe
from facialgan.checksums import fingerprint
from facialgan.data.lineage import keys_of
from facialgan.data.manifest import SPLITS, UNKNOWN, Dataset
from facialgan.data.records import Records
from facialgan.data.shards import FaceSet
from facialgan.errors import InputError
from facialgan.storage import fetch
from flows.cache import CHECKSUMS, cached, publishing
from flows.naming import output_checksum
from infra.mlflow.registry import CHAMPION, Registry, Version
from infra.settings import Settings

TAG = "kept"
REAL_PER_HELD_OUT = 2  # KID compares with training faces


@dataclass(frozen=True)
class Kept:
    """The folders are artifacts in MLflow, as `run/path`."""

    name: str  # of the data
    judges: str
    faces: str | None


def kept_by(version: Version | None) -> list[Kept]:
    """The version's own is the last. Before it is that of the first champion of its line, if that had other faces."""
    return [Kept(**one) for one in json.loads(version.tags.get(TAG, "[]"))] if version else []


def tag_of(kept: list[Kept]) -> dict[str, str]:
    return {TAG: json.dumps([*map(asdict, kept)])}


def keep(registry: Registry, run_id: str, model: Path, dataset: Dataset, name: str, judges: str, count: int) -> Kept:
    """What another version has stored already is not stored again."""
    stored = [place for version in registry.versions() for one in kept_by(version) for place in (one.judges, one.faces)]

    def store(folder: Path, path: str) -> str:
        if known := next((place for place in stored if place and place.endswith(path)), None):
            return known
        registry.client.log_artifacts(run_id, str(folder), path)
        return f"{run_id}/{path}"

    with tempfile.TemporaryDirectory() as scratch:
        sample = _write_sample(dataset, model, count, Path(scratch)) if count else None
        faces = sample and store(Path(scratch), f"kept/faces-{sample}")
    return Kept(name, store(fetch(judges), f"kept/judges-{output_checksum(judges)}"), faces)


def fetched(place: str, registry: Registry, settings: Settings) -> str:
    """Its location in storage, where a cluster's nodes can read it."""
    run_id, _, path = place.partition("/")

    def make(location: str) -> None:
        with publishing(location) as folder, tempfile.TemporaryDirectory() as scratch:
            copy = registry.client.download_artifacts(run_id, path, scratch)
            shutil.copytree(copy, folder, ignore=shutil.ignore_patterns(CHECKSUMS), dirs_exist_ok=True)

    try:
        return cached("inputs", fingerprint(path), settings, make)
    except MlflowException as error:
        raise InputError(f"{path} cannot be fetched from the MLflow run {run_id}: {error.message}") from error


def earlier_judges(registry: Registry, model: Path | None, settings: Settings) -> str | None:
    """Those of the version that `model` is, or else the champion's."""
    version = registry.with_weights(describe(model)["sha256"]) if model else None
    kept = kept_by(version) or kept_by(registry.holding(CHAMPION))
    try:
        return fetched(kept[-1].judges, registry, settings) if kept else None
    except InputError as error:
        raise InputError(f"{error} To train new judges, use --set evaluation.judges.least_faces=1.") from error


def is_covered(regression: Dataset, dataset: Dataset) -> bool:
    """Whether the data's own scores are of those faces too, and at no smaller a size."""
    old, new = (keys_of(Records(one).index)[0][FaceSet(one, "val").rows] for one in (regression, dataset))
    return regression.size <= dataset.size and bool(np.isin(old, new).all())


def _write_sample(dataset: Dataset, model: Path, count: int, folder: Path) -> str | None:
    """As a shard set, whose fingerprint is returned. None if the model has seen every face."""
    if not len(unseen := held_out(dataset, model)):
        return None
    records, samples = Records(dataset), []
    faces, people = keys_of(records.index)
    for split, most in ((unseen, count), (FaceSet(dataset, "train"), REAL_PER_HELD_OUT * count)):
        for number, domain in enumerate(dataset.domains):
            for row in split.rows[split.domain.numpy() == number][:most].tolist():
                (pixels, labels), entry = records.read(row), records.index[row]
                face = Decoded(Image.fromarray(pixels), labels, row.to_bytes(8), dataset.size)
                samples.append(sample := spool_face(face, dataset.size, dataset.scheme, folder / "spool"))
                sample.domain, sample.split, sample.smile = domain, SPLITS[entry["split"]], int(entry["smile"])
                sample.identity = "" if entry["identity"] == UNKNOWN else str(entry["identity"])
                sample.inherited = int(faces[row]), int(people[row])
    manifest = write_shards(samples, folder, dataset.size, dataset.scheme, dataset.masks, workers=1)
    (folder / "spool").unlink()
    return manifest["fingerprint"]
