"""Times the real training step on noise. It needs no service: `python -m flows.bench.train paper 8 [--compile]`."""

import itertools
import json
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from facialgan.config import Config
from facialgan.config.presets import preset_config
from facialgan.data.shards import Faces
from facialgan.data.stream import Pairing
from facialgan.device import Compute
from facialgan.labels import FIVE, SKIN
from facialgan.networks.segmenter import Segmenter
from facialgan.training import gan
from facialgan.training.batches import make_batch
from flows.bench.timing import median_seconds, peak_memory_mb


def noise_pairing(count: int, size: int, seed: int = 0) -> Pairing:
    """Noise images, with boxes for a face and its parts."""
    random = torch.Generator().manual_seed(seed)
    images = torch.randint(256, (3, count, 3, size, size), generator=random, dtype=torch.uint8)
    domains = torch.randint(2, (2, count), generator=random)
    labels, unit = torch.zeros(count, size, size, dtype=torch.uint8), size // 32
    labels[:, 6 * unit : 29 * unit, 7 * unit : 25 * unit] = SKIN
    for label, top in zip(FIVE.features.values(), (12, 23, 17), strict=True):
        labels[:, top * unit : (top + 3) * unit, 11 * unit : 21 * unit] = label
    smiles = domains[0]
    source, first, second = (Faces(x, labels, y, smiles, y) for x, y in zip(images, domains[[0, 1, 1]], strict=True))
    return Pairing(source, (first, second), replace(source, labels=labels.roll(unit, 2)), FIVE)


def bare_step(config: Config, batch: int) -> tuple[Callable[[], None], dict[str, Any]]:
    """One iteration on a batch that is ready on the device, and what it runs on. The frozen networks are random."""
    random: dict[str, Any] = dict.fromkeys(config.training.pretrained())
    recipe = replace(config.training, batch=batch, **random)
    config, compute = replace(config, training=recipe), Compute.choose(recipe.precision)
    state = gan.GanState(config, "ab", Segmenter(config.model.size, config.model.segmenter_width, 2), compute)
    ready = make_batch(noise_pairing(batch, config.model.size), config, 0, 0, compute.device)
    steps, on_gpu = itertools.count(), compute.device.type == "cuda"

    def step() -> None:
        gan.step(state, ready, next(steps), 0.0)
        if on_gpu:
            torch.cuda.synchronize()

    return step, {
        "preset": config.preset,
        "batch": batch,
        "device": torch.cuda.get_device_name() if on_gpu else "cpu",
        "precision": compute.precision,
        "compiled": state.compile(ready),
    }


def bench_train(config: Config, batch: int | None = None, repeats: int = 3) -> dict[str, Any]:
    Compute.choose().prepare_for_training()
    step, facts = bare_step(config, batch or config.training.batch)
    seconds = median_seconds(step, repeats)
    memory = peak_memory_mb() if facts["device"] == "cpu" else torch.cuda.max_memory_allocated() / 2**20
    return {**facts, "seconds": seconds, "peak_memory_mb": memory}


if __name__ == "__main__":
    name, faces, *flags = sys.argv[1:]
    preset = preset_config(name)
    preset = replace(preset, training=replace(preset.training, compile="--compile" in flags))
    print(json.dumps(bench_train(preset, int(faces), 20)))
