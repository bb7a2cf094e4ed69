"""Times a reference-guided edit. It needs no command line: `python -m flows.bench.edit paper`."""

import json
import sys
from typing import Any

import torch

from facialgan import FaceEditor
from facialgan.bundle import Bundle
from facialgan.config.presets import preset_config
from facialgan.device import Compute
from facialgan.editing.changes import Edit, Look
from facialgan.networks.segmenter import Segmenter
from facialgan.warping.reshape import Reshape
from flows.bench.timing import median_seconds, peak_memory_mb
from flows.bench.train import noise_pairing


def untrained(preset: str, precision: str = "auto") -> FaceEditor:
    """Speed does not depend on the weights."""
    torch.manual_seed(0)
    config = preset_config(preset).model
    bundle = Bundle(config, ("female", "male"), Segmenter(config.size, config.segmenter_width, 2))
    return FaceEditor(bundle, compute=Compute.choose(precision))


def bench_edit(editor: FaceEditor, batch: int, repeats: int) -> dict[str, Any]:
    """Each face has a reference of its own and a given mask, as in the baseline: all but the segmenter runs."""
    faces, compute = noise_pairing(batch, editor.size), editor.engine.compute

    def edit() -> None:
        portraits, references = editor.open_crops(faces.source.image), editor.open_crops(faces.references[0].image)
        for portrait, labels in zip(portraits, faces.source.labels.numpy(), strict=True):
            portrait.given_mask = labels
        pairs = zip(portraits, references, strict=True)
        editor.apply([Edit(portrait, Look(style, domain=0), Reshape(smile=1)) for portrait, style in pairs])

    facts = {"batch": batch, "size": editor.size, "device": compute.device.type, "precision": compute.precision}
    return {"seconds": median_seconds(edit, repeats), **facts, "peak_memory_mb": peak_memory_mb()}


if __name__ == "__main__":
    print(json.dumps(bench_edit(untrained(sys.argv[1]), 1, 20)))
