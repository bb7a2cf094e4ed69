"""A model for the tests of editing: a random generator, and a segmenter that has briefly seen drawn faces."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from data_prep.drawn import draw_face
from facialgan.bundle import Bundle
from facialgan.config.model import ModelConfig
from facialgan.networks.segmenter import Segmenter
from facialgan.tensors import to_channels, to_signal


@cache
@torch.enable_grad()
def tiny_model():
    """The folder of its bundle."""
    faces = [draw_face(seed, 32) for seed in range(8)]
    images = to_signal(torch.from_numpy(np.stack([image for image, _ in faces])).permute(0, 3, 1, 2))
    masks = to_channels(torch.from_numpy(np.stack([labels for _, labels in faces])))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = ModelConfig(64, 8, 16, architecture="inpainting")
        bundle = Bundle(config, ("female", "male"), Segmenter(32, 4, 2), {"preset": "demo"})
        for head in bundle.mapping_network.unshared:  # or every seed would give nearly the same style
            torch.nn.init.normal_(head)
    optimiser = torch.optim.Adam(bundle.segmenter.parameters(), 3e-2)
    for _ in range(80):
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(bundle.segmenter(images)[0], masks, pos_weight=torch.tensor(3.0)).backward()
        optimiser.step()
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    bundle.save(folder)
    return folder
