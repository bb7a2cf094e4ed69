"""How fast faces are sharded, and how fast they are read back."""

import io
import itertools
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
from facialgan.config.data import DataConfig
from facialgan.errors import InputError
from facialgan.labels import CELEBAMASK
from flows.bench.timing import median_seconds, peak_memory_mb

DISTINCT = 64  # faces, which are repeated to make up a source of any length
DRAWN = 12

Face = list[Content]  # the picture, then its label map or its parts


def bench_shard(source: str | None, size: int, faces: int, workers: int) -> dict[str, Any]:
    """Times `prepare` on one core and on `workers`, and the plain way on the same files. Seconds are per face."""
    originals = _originals(source)
    with tempfile.TemporaryDirectory(prefix="facialgan-") as name:
        folder = Path(name)
        _repeat(originals, faces, folder / "source")
        plain = median_seconds(lambda: _plainly(originals, size, folder)) / len(originals)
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
            _repeat(_originals(None), 4 * DRAWN, Path(source := f"{folder}/source"))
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


def _originals(source: str | None) -> list[Face]:
    if source is None:
        return [_like_celebamask(seed) for seed in range(DRAWN)]
    with open_source(source) as files:
        plan = survey(source, files, [], DataConfig())
        if plan.layout == PHOTOS:
            raise InputError(f"{source} has no masks. The benchmark needs pictures with masks.")
        return [[Content(f.name, f.read()) for f in (item.image, *item.masks)] for item in plan.items[:DISTINCT]]


def _like_celebamask(seed: int) -> Face:
    """A drawn face in that dataset's formats, with grain so that it compresses like a photo."""

    def encoded(name: str, pixels: np.ndarray) -> Content:
        stream = io.BytesIO()
        Image.fromarray(pixels).convert("RGB").save(stream, "JPEG" if name.endswith("jpg") else "PNG")
        return Content(name, stream.getvalue())

    image, labels = draw_face(seed, 512)
    grain = np.random.default_rng(seed).normal(0, 6, (512, 512, 1))
    grainy = Image.fromarray((np.asarray(image) + grain).clip(0, 255).astype(np.uint8)).resize((1024, 1024))
    owners = {name: number for number, part in enumerate(CELEBAMASK.merged.parts) if number for name in part.classes}
    parts = [encoded(f"0_{name}.png", labels == number) for name, number in owners.items() if name != "eye_g"]
    return [encoded("0.jpg", np.asarray(grainy)), *parts]


def _repeat(originals: list[Face], count: int, folder: Path) -> None:
    """Lay out a source of `count` faces."""
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for n in range(count):
        picture, *masks = originals[n % len(originals)]
        (folder / "images" / f"{n}{Path(picture.name).suffix}").write_bytes(picture.data)
        for name, data in masks:
            ending = f"_{part[1]}.png" if (part := part_of(name)) else Path(name).suffix
            (folder / "labels" / f"{n}{ending}").write_bytes(data)
    rows = (f"{n},{'ab'[n % len(originals) % 2]}" for n in range(count))
    (folder / "attributes.csv").write_text("\n".join(["file,domain", *rows]))


def _plainly(faces: list[Face], size: int, out: Path) -> None:
    """The yardstick: open, merge, resize and save as PNG, with Pillow's defaults, and check nothing."""
    for face in faces:
        picture, *masks = (Image.open(io.BytesIO(file.data)) for file in face)
        picture.convert("RGB").resize((size, size)).save(out / "image.png")
        labels = Image.new("L", masks[0].size) if part_of(face[1].name) else masks.pop()
        for number, mask in enumerate(masks, 1):
            labels.paste(number, mask.convert("L"))
        labels.resize((size, size), Image.Resampling.NEAREST).save(out / "labels.png")
