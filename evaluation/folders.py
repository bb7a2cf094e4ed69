"""FID and KID between two folders of images, so that any system can be put in Table 1."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

from PIL import Image
from torch import Tensor

from evaluation.judges.panel import Pretrained
from evaluation.metrics.distances import FEWEST, compare, distance_name
from evaluation.metrics.summary import remembered, summarise
from evaluation.protocol import VERSION
from evaluation.report import Report
from evaluation.scores import Scores
from facialgan.checksums import fingerprint, sha256_of
from facialgan.config.evaluation import EvaluationConfig
from facialgan.errors import InputError
from facialgan.images import SUFFIXES, read_image
from facialgan.tensors import stacked
from facialgan.training.tracking import Tracker

BATCH_PIXELS = 1 << 24  # a batch of large photos is cut short


def compare_folders(
    images: Path, against: Path, config: EvaluationConfig, *, size: int | None, cache: Path, tracker: Tracker
) -> Report:
    """On each feature network that `config` asks for. With `size`, both sides are first resized to that square."""
    outputs, real = _Folder(images, size), _Folder(against, size)
    networks = Pretrained(replace(config, metrics=replace(config.metrics, lpips=False, identity=False)))
    networks.require_all()
    if not networks.features:
        raise InputError("Nothing is left to measure: every FID is left out of evaluation.metrics.")
    scores = Scores()
    for group, network in networks.features.items():
        made = summarise(network, outputs.batches(config.batch, tracker))
        target = remembered(network, real.batches(config.batch, tracker), (real.checksums, size), cache)
        scores.update(compare(made, target, distance_name(group)))

    notes = []
    if outputs.first_size() != real.first_size():
        notes.append("The two folders' images differ in size, which alone raises FID. --size gives them one size.")
    if shared := len(set(outputs.checksums) & set(real.checksums)):
        notes.append(f"{shared} of the files are in both folders.")
    protocol = {
        "version": VERSION,
        "images": len(outputs.files),
        "against": len(real.files),
        "data": fingerprint(real.checksums),
        "size": size,
        "precision": networks.compute.precision,
        "networks": {group: network.identity for group, network in networks.features.items()},
    }
    return Report(**vars(scores), protocol={"id": fingerprint(protocol), **protocol}, notes=notes)


class _Folder:
    """The images under a folder, in an order that depends on their content alone."""

    def __init__(self, folder: Path, size: int | None) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder.")
        try:
            found = sorted((sha256_of(file), file) for file in folder.rglob("*") if _is_image(file, folder))
        except OSError as error:
            raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error
        if len(found) < FEWEST:
            raise InputError(f"A distance needs at least {FEWEST} images, and {folder} holds {len(found)}.")
        self.checksums, self.files = [checksum for checksum, _ in found], [file for _, file in found]
        self._name, self._size = folder.absolute().name, size

    def first_size(self) -> tuple[int, int]:
        return self._read(self.files[0]).size

    def batches(self, batch: int, tracker: Tracker) -> Iterator[Tensor]:
        done = 0
        for (width, height), alike in groupby(map(self._read, self.files), lambda image: image.size):
            while some := list(islice(alike, min(batch, BATCH_PIXELS // (width * height) or 1))):
                yield stacked(some)
                done += len(some)
                tracker.progress(f"reading {self._name}", done, len(self.files))

    def _read(self, file: Path) -> Image.Image:
        image = read_image(file)
        return image.resize((self._size, self._size), Image.Resampling.BILINEAR) if self._size else image


def _is_image(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)
    return file.suffix[1:].lower() in SUFFIXES and not hidden and not file.is_dir()
