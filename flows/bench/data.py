"""How fast faces are sharded, and how fast they are read back."""

import io
import itertools
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from data_prep.decoding import Content
from data_prep.drawn import draw_face
from data_prep.sharding import prepare
from data_prep.sources.celebamask import part_of
from data_prep.sources.files import open_source
from data_prep.sources.layouts import PHOTOS, survey
from data_prep.sources.numbering import FACE_PARTS, renumber
from facialgan.config.data import DataConfig
from facialgan.errors import InputError
from flows.bench.timing import median_seconds, peak_memory_mb

DISTINCT = 64  # faces, which are repeated to make up a source of any length
DRAWN = 12

Face = list[Content]  # the picture, then its label map or its parts


def bench_shard(source: str | None, size: int, faces: int, workers: int) -> dict[str, Any]:
    """Times `prepare` on one core and on `workers`, and the plain way on the same files. Seconds are per face."""
    originals, numbering = _originals(source)
    with tempfile.TemporaryDirectory(prefix="facialgan-") as name:
        folder = Path(name)
        files = _repeat(originals, faces, folder / "source")
        plain = median_seconds(lambda: _plainly(files, numbering, size, folder)) / len(files)
        seconds = {}
        for count in sorted({1, workers}):
            start = time.perf_counter()
            prepare(str(folder / "source"), str(folder / "shards"), size, workers=count)
            seconds[count] = (time.perf_counter() - start) / faces
    return _result(seconds[1], 1, size) | {
        "faces": faces,
        "plain_seconds": plain,
        "speedup_per_core": plain / seconds[1],
        "workers": workers,
        "faces_per_second_all_workers": 1 / seconds[workers],
    }


def bench_load(source: str | None, size: int, batch: int) -> dict[str, Any]:
    """Times the stream on one core, with the tars in the page cache. Seconds are per batch."""
    from facialgan.data.shards import FaceSet
    from facialgan.data.stream import Stream

    with tempfile.TemporaryDirectory(prefix="facialgan-") as folder:
        if source is None:
            _repeat(_originals(None)[0], 4 * DRAWN, Path(source := f"{folder}/source"))
        stream = Stream(FaceSet(prepare(source, f"{folder}/shards", size), "train"), 0, batch)
        steps = itertools.count()
        seconds = median_seconds(lambda: stream.faces(next(steps)), repeats=200)
        pairing = median_seconds(lambda: stream.pairing(next(steps)), repeats=50)
    return _result(seconds, batch, size) | {"pairing_seconds": pairing}


def _result(seconds: float, batch: int, size: int) -> dict[str, Any]:
    return {
        "seconds": seconds,
        "batch": batch,
        "device": "cpu",
        "precision": "uint8",
        "peak_memory_mb": peak_memory_mb(),
        "size": size,
        "faces_per_second": batch / seconds,
    }


def _originals(source: str | None) -> tuple[list[Face], str]:
    """Some faces' files, and the numbering if they have label maps."""
    if source is None:
        return [_like_celebamask(seed) for seed in range(DRAWN)], ""
    with open_source(source) as files:
        plan = survey(source, files, [], DataConfig())
        if plan.layout == PHOTOS:
            raise InputError(f"{source} has no masks. The benchmark needs pictures with masks.")
        faces = [[Content(f.name, f.read()) for f in (item.image, *item.masks)] for item in plan.items[:DISTINCT]]
    return faces, plan.numbering


def _like_celebamask(seed: int) -> Face:
    """A drawn face in that dataset's formats, with grain so that it compresses like a photo."""

    def encoded(name: str, pixels: np.ndarray) -> Content:
        stream = io.BytesIO()
        Image.fromarray(pixels).convert("RGB").save(stream, "JPEG" if name.endswith("jpg") else "PNG")
        return Content(name, stream.getvalue())

    image, labels = draw_face(seed, 512)
    grain = np.random.default_rng(seed).normal(0, 6, (512, 512, 1))
    grainy = Image.fromarray((np.asarray(image) + grain).clip(0, 255).astype(np.uint8)).resize((1024, 1024))
    parts = [encoded(f"0_{part}.png", labels == label) for part, label in FACE_PARTS.items()]
    return [encoded("0.jpg", np.asarray(grainy)), *parts]


def _repeat(originals: list[Face], count: int, folder: Path) -> list[list[Path]]:
    """Lay out `count` faces, all but the first of each as hard links. Returns the files of those first ones."""
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    first: list[list[Path]] = []
    rows = ["file,domain"]
    for n in range(count):
        picture, *masks = face = originals[n % len(originals)]
        paths = [folder / "images" / f"{n}{Path(picture.name).suffix}"]
        for mask in masks:
            part = part_of(mask.name)
            paths.append(folder / "labels" / (f"{n}_{part[1]}.png" if part else f"{n}{Path(mask.name).suffix}"))
        for at, path in enumerate(paths):
            if n < len(originals):
                path.write_bytes(face[at].data)
            else:
                os.link(first[n % len(originals)][at], path)
        first += [paths] * (n < len(originals))
        rows.append(f"{paths[0].name},{'ab'[n % len(originals) % 2]}")
    (folder / "attributes.csv").write_text("\n".join(rows))
    return first


def _plainly(faces: list[list[Path]], numbering: str, size: int, out: Path) -> None:
    """The yardstick: open, merge, resize and save as PNG, with Pillow's defaults, and check nothing."""
    for picture, *masks in faces:
        Image.open(picture).convert("RGB").resize((size, size)).save(out / "image.png")
        labels = renumber(np.asarray(Image.open(masks[0])), numbering) if numbering else None
        for mask in masks:
            if part := part_of(mask.name):
                shape = np.asarray(Image.open(mask).convert("L")) > 0
                labels = np.zeros(shape.shape, np.uint8) if labels is None else labels
                labels[shape] = FACE_PARTS[part[1]]
        Image.fromarray(np.asarray(labels)).resize((size, size), Image.Resampling.NEAREST).save(out / "labels.png")
