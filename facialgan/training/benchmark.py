"""Times the real training step on noise. It needs no service: `python -m facialgan.training.benchmark paper 8`."""

import itertools
import json
import sys
from dataclasses import replace
from typing import Any

import torch

from facialgan.config import Config
from facialgan.config.presets import preset_config
from facialgan.data.batch import Faces, Pairing
from facialgan.device import Compute
from facialgan.labels import PARTS, SKIN
from facialgan.networks import Segmenter
from facialgan.timing import median_seconds, peak_memory_mb
from facialgan.training import gan
from facialgan.training.batches import make_batch


def noise_pairing(count: int, size: int, seed: int = 0) -> Pairing:
    """Noise images, with boxes for a face and its parts."""
    random = torch.Generator().manual_seed(seed)
    images = torch.randint(256, (3, count, 3, size, size), generator=random, dtype=torch.uint8)
    domains = torch.randint(2, (2, count), generator=random)
    labels, unit = torch.zeros(count, size, size, dtype=torch.uint8), size // 32
    labels[:, 6 * unit : 29 * unit, 7 * unit : 25 * unit] = SKIN
    for label, top in zip(PARTS.values(), (12, 23, 17), strict=True):
        labels[:, top * unit : (top + 3) * unit, 11 * unit : 21 * unit] = label
    source = Faces(images[0], labels, domains[0], domains[0], domains[0])
    return Pairing(source, domains[1], images[1:], donor=labels.roll(unit, 2))


def bench_train(config: Config, batch: int | None = None, repeats: int = 3) -> dict[str, Any]:
    """Seconds per iteration, drawing the edits included, averaged over a whole cycle of guides and lazy R1."""
    recipe = replace(config.training, batch=batch or config.training.batch)
    config, compute = replace(config, training=recipe), Compute.choose(recipe.precision)
    state = gan.GanState(config, "ab", Segmenter(config.model.size, config.model.segmenter_width, 2), compute)
    pairing, steps = noise_pairing(recipe.batch, config.model.size), itertools.count()
    cycle = recipe.r1_every * (2 if recipe.alternate_guides and recipe.r1_every % 2 else 1)

    def work() -> None:
        for index in itertools.islice(steps, cycle):
            gan.step(state, make_batch(pairing, config, index, 0, compute.device), index, 0.0)
        if compute.device.type == "cuda":
            torch.cuda.synchronize()

    seconds = median_seconds(work, repeats) / cycle
    on_gpu = compute.device.type == "cuda"
    return {
        "preset": config.preset,
        "seconds": seconds,
        "batch": recipe.batch,
        "device": torch.cuda.get_device_name() if on_gpu else "cpu",
        "precision": compute.precision,
        "peak_memory_mb": torch.cuda.max_memory_allocated() / 2**20 if on_gpu else peak_memory_mb(),
    }


if __name__ == "__main__":
    print(json.dumps(bench_train(preset_config(sys.argv[1]), int(sys.argv[2]))))
