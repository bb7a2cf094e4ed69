"""A recipe that trains in seconds and downloads nothing."""

from dataclasses import asdict, replace

import torch
import yaml

from facialgan.config.evaluation import OFFLINE
from facialgan.config.presets import preset_config
from facialgan.config.retouching import RetouchingConfig
from facialgan.config.training import Schedule
from facialgan.device import Compute
from facialgan.networks.segmenter import Segmenter

CPU = Compute.choose("fp32", "cpu")


def tiny_config(preset="small", **training):
    base = preset_config(preset, 32)
    model = replace(base.model, width=4, max_width=8, latent=4, style=4, segmenter_width=2)
    training = {"steps": 6, "batch": 4, "previews": 2, "precision": "fp32"} | training
    training = dict.fromkeys(base.training.pretrained()) | training
    return replace(
        base,
        retouching=RetouchingConfig(),
        model=model,
        segmenter=Schedule(steps=3),
        training=replace(base.training, **training),
        evaluation=OFFLINE,
    )


def write_tiny_config(file, **training):
    file.write_text(yaml.safe_dump(asdict(tiny_config(**training))))
    return str(file)


def tiny_segmenter(domains=2):
    torch.manual_seed(0)
    return Segmenter(32, 2, domains)
