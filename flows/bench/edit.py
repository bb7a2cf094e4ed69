"""How long the networks take over a reference-guided edit."""

import json

import numpy as np

from facialgan.bundle import Bundle
from facialgan.config.model import ModelConfig
from facialgan.device import Compute
from facialgan.editing.changes import Reshape
from facialgan.editing.engine import Engine
from facialgan.masks import Labels
from facialgan.networks import Segmenter
from flows.bench.timing import median_seconds


def untrained(config: ModelConfig) -> Bundle:
    """Speed does not depend on the weights."""
    return Bundle(config, ("female", "male"), Segmenter(config.size, config.segmenter_width, 2)).eval()


def time_networks(engine: Engine, labels: Labels, batch: int, repeats: int) -> float:
    """Seconds for `batch` faces, each with a reference of its own: the style encoder and all of the generator."""
    pairs = np.random.default_rng(0).integers(256, size=(batch, 2, *labels.shape, 3), dtype=np.uint8)
    target = Reshape(smile=1).apply(labels)

    def edit() -> None:
        for face, reference in pairs:
            engine.render(engine.content(face, labels, target), engine.photo_styles(reference)[0])

    return median_seconds(edit, repeats)


if __name__ == "__main__":  # for a host without the command line's packages
    from flows.bench.train import noise_pairing

    published, boxes = ModelConfig(), noise_pairing(1, ModelConfig.size).source.labels[0].numpy()
    print(json.dumps({"seconds": time_networks(Engine(untrained(published), Compute.choose()), boxes, 1, 20)}))
