"""The sharding stage."""

import json
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from joblib import cpu_count
from PIL import Image

from data_prep import audit, checks
from data_prep.decoding import Decoded, decode_face
from data_prep.sources.files import open_source
from data_prep.sources.layouts import PHOTOS, survey
from data_prep.sources.plan import Plan, Remark
from data_prep.splits import assign_splits
from data_prep.spool import Sample, scheme_of, spool_face
from data_prep.workers import Decoder, decode_all
from data_prep.writer import write_shards
from facialgan import storage
from facialgan.config.data import DataConfig
from facialgan.config.model import SIZES
from facialgan.data.lineage import keys_of
from facialgan.data.manifest import INDEX, MANIFEST, SPLITS, UNKNOWN, Dataset
from facialgan.data.records import Records
from facialgan.errors import FacialGANError, InputError
from facialgan.labels import FIVE, Scheme
from facialgan.training.tracking import Tracker

Model = Path | Callable[[], Path] | None
STAGE = "shard"


def prepare(
    source: str,
    out: str,
    size: int,
    config: DataConfig = DataConfig(),  # noqa: B008
    *,
    detector: str | None = None,
    model: Model = None,
    tracker: Tracker = Tracker(),  # noqa: B008
    workers: int | None = None,
) -> Dataset:
    """Shard a folder or a zip into `out`. A shard directory is used where it lies, or resized into `out`.

    `model` is the bundle that labels photos without masks. It is asked for only if the source is such.
    """
    if size not in SIZES:
        raise InputError(f"The size is {size}; it must be one of {', '.join(map(str, SIZES))}.")
    source, out, workers = storage.absolute(source), storage.absolute(out), workers or cpu_count()
    existing = Dataset.open(source) if _holds_shards(_names(source)) else None
    if existing and existing.size == size:
        Records(existing).verify()
        return existing
    _check_destination(source, out)
    try:
        with storage.staged(out) as folder:
            (spool := folder / "spool").mkdir()
            if existing:
                plan, samples = _resize(existing, size, spool, tracker)
            else:
                plan, samples = _ingest(source, size, config, spool, detector, model, tracker, workers)
            masks = existing.masks if existing else "model-labelled" if plan.layout == PHOTOS else "given"
            plan.scheme = scheme_of(samples, plan.scheme)
            manifest = write_shards(samples, folder, size, plan.scheme, masks, workers)
            sheet = audit.write_audit(folder, manifest, samples, plan)
            shutil.rmtree(spool)
    except OSError as error:
        raise FacialGANError(f"The shards could not be written to {out}: {error.strerror or error}.") from error
    tracker.picture("data", sheet, 0)
    return Dataset.open(out)


def _names(location: str) -> set[str]:
    """What lies directly in a folder, but for hidden files; "." for a file."""
    if storage.is_remote(location):
        return {name.partition("/")[0] for name in storage.listing(location)}
    path = Path(location)
    return {file.name for file in path.glob("[!.]*")} if path.is_dir() else {"."} if path.exists() else set()


def _holds_shards(names: set[str]) -> bool:
    return INDEX in names or (MANIFEST in names and any(name.endswith(".tar") for name in names))


def _check_destination(source: str, out: str) -> None:
    """Writing replaces all that is at `out`."""
    if f"{out}/".startswith(f"{source}/") or f"{source}/".startswith(f"{out}/"):
        raise InputError(f"The shards cannot go to {out}, which overlaps the source. Choose a folder beside it.")
    ours = {MANIFEST, INDEX, audit.FOLDER}
    names = _names(out)
    foreign = [n for n in names - ours if not (n.endswith(".tar") and n.partition("-")[0] in SPLITS)]
    hidden = not storage.is_remote(out) and [p.name for p in Path(out).glob(".*") if p.name != ".DS_Store"]
    if foreign or hidden or (names and not _holds_shards(names) and not storage.is_remote(out)):
        raise InputError(f"{out} holds something else than shards, which would be lost. Choose a new or empty folder.")


def _ingest(
    source: str,
    size: int,
    config: DataConfig,
    spool: Path,
    detector: str | None,
    model: Model,
    tracker: Tracker,
    workers: int,
) -> tuple[Plan, list[Sample]]:
    with ExitStack() as stack:
        outside = stack.enter_context(open_source(config.masks)) if config.masks else []
        plan = survey(source, stack.enter_context(open_source(source)), outside, config)
        total = len(plan.items) + len(plan.skipped)
        checks.check_skipped(plan, total, config)
        decoder: Decoder = partial(decode_face, numbering=plan.numbering)
        if plan.layout == PHOTOS:
            decoder, workers = _labeller(source, model, detector, size, plan), 1  # torch and OpenCV use the cores
        results = stack.enter_context(closing(decode_all(plan, decoder, size, spool, workers)))
        samples = _collect(plan, results, total, config, tracker)
    if plan.numbering == "facialgan" and all(max(sample.classes) < len(FIVE.classes) for sample in samples):
        plan.scheme = FIVE
    _doubt_missing_parts(samples, plan.scheme)
    if config.skip_suspicious:
        plan.skipped += [Remark(sample.name, "; ".join(sample.doubts)) for sample in samples if sample.doubts]
        samples = [sample for sample in samples if not sample.doubts]
        checks.check_skipped(plan, total, config)
    plan.items = []
    checks.check_domains(plan, samples)
    plan.domains = {sample.domain for sample in samples}
    if plan.layout == PHOTOS:
        checks.check_framing(samples, "Label them with a model that was trained on real faces.")
    else:
        checks.check_framing(samples, "Give the photos without their masks, to have them aligned and labelled.")
        checks.check_pairing(plan, samples)
    if enlarged := sum(sample.side < size for sample in samples):
        plan.notes.append(f"{enlarged:,} faces are smaller than {size} px in the source, and were enlarged.")
    return plan, assign_splits(samples, plan)


def _labeller(source: str, model: Model, detector: str | None, size: int, plan: Plan) -> Decoder:
    problem = f"{source} has no masks, so a trained model must label its photos"
    remedy = "If it has masks, put them in a folder `labels`, or name their place with --set data.masks=PATH."
    if model is None:
        raise InputError(f"{problem}, and none was given. {remedy}")
    try:
        bundle = model() if callable(model) else model
    except FacialGANError as error:
        raise InputError(f"{problem}. {error} {remedy}") from error
    from data_prep.sources.photos import PhotoLabeller

    labeller = PhotoLabeller(bundle, detector, size)
    plan.notes.append(labeller.note)
    plan.scheme = labeller.scheme
    return labeller


def _collect(
    plan: Plan, results: Iterable[Sample | str], total: int, config: DataConfig, tracker: Tracker
) -> list[Sample]:
    samples = []
    for done, (item, result) in enumerate(zip(plan.items, results, strict=True), 1):
        if isinstance(result, str):
            plan.skip(item, result.rstrip("."))
            checks.check_skipped(plan, total, config)
        else:
            result.name, result.split, result.domain = item.image.name, item.split, item.domain or result.domain
            result.smile, result.identity = item.smile, item.identity
            samples.append(result)
        if done % 32 == 0 or done == len(plan.items):
            tracker.progress(STAGE, done, len(plan.items))
    return samples


def _doubt_missing_parts(samples: list[Sample], scheme: Scheme) -> None:
    """To lack a part is odd only where other faces have it. The first part is the background."""
    expected = scheme_of(samples, scheme).merged
    parts = [part for part in expected.parts[1:] if part.name not in expected.lacking]
    for sample in samples:
        names = {scheme.classes[number] for number in sample.classes}
        sample.doubts += tuple(f"its mask has no {part.name}" for part in parts if names.isdisjoint(part.classes))


def _resize(dataset: Dataset, size: int, spool: Path, tracker: Tracker) -> tuple[Plan, list[Sample]]:
    """The faces keep their order, splits and attributes."""
    if dataset.size < size:
        raise InputError(f"The shards in {dataset.location} are of {dataset.size} px. For {size}, shard their source.")
    records, plan, samples = Records(dataset), Plan(f"shards of {dataset.size} px", scheme=dataset.scheme), []
    names = [f"face {row}" for row in range(len(records.index))]
    with suppress(OSError, InputError):  # the audit may have been left out of a copy
        lines = storage.read_file(f"{dataset.location}/{audit.FOLDER}/{audit.SAMPLES}").splitlines()
        names = [json.loads(line)["file"] for line in lines]
        earlier = audit.read_audit(dataset)
        plan.notes, plan.skipped = earlier["notes"], [Remark(**remark) for remark in earlier["skipped"]]
    faces, people = keys_of(records.index)
    for row, entry in enumerate(records.index):
        pixels, labels = records.read(row)
        face = Decoded(Image.fromarray(pixels), labels, row.to_bytes(8), dataset.size)
        sample = spool_face(face, size, plan.scheme, spool / "resized")
        sample.domain, sample.inherited = dataset.domains[entry["domain"]], (int(faces[row]), int(people[row]))
        sample.name, sample.split, sample.smile = names[row], SPLITS[entry["split"]], int(entry["smile"])
        sample.identity = "" if entry["identity"] == UNKNOWN else str(entry["identity"])
        samples.append(sample)
        tracker.progress(STAGE, row + 1, len(records.index))
    _doubt_missing_parts(samples, plan.scheme)
    return plan, samples
