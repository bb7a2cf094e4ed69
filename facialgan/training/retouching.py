"""Training the parser and the painters, and giving them to a model."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from facialgan.bundle import Bundle
from facialgan.config.retouching import RetouchingConfig
from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.networks.painter import Painter
from facialgan.networks.parser import Parser, Trunk
from facialgan.painting import folds, glasses, teeth
from facialgan.pretrained import fitting, read_weights
from facialgan.training.painter import Subject, train_painter
from facialgan.training.parser import train_parser
from facialgan.training.tracking import Tracker
from facialgan.warping.anatomy import SIDE

SUBJECTS: dict[str, Subject] = {"teeth": teeth, "folds": folds, "glasses": glasses}
REMEDY = "Name a torchvision ResNet-18 with --set retouching.trunk=FILE."


def first_trunk(config: RetouchingConfig) -> Trunk:
    trunk = Trunk()
    if config.trunk:
        with fitting(config.trunk, "ResNet-18", REMEDY):
            trunk.start_from(read_weights(config.trunk, REMEDY))
    return trunk


def train_retouching(
    dataset: Dataset,
    config: RetouchingConfig,
    seed: int,
    compute: Compute,
    tracker: Tracker,
    start: Bundle | None = None,
) -> dict[str, Tensor]:
    """The weights of all, for `equip`. Data whose labels lack the lips gives no painters; without glasses, not theirs.

    Those networks of `start` that have the same shape give the first weights.
    """
    faces = FaceSet(dataset, "train", merged=False)
    torch.manual_seed(seed)
    compute.prepare_for_training()
    trunk, parser = first_trunk(config), _parser(dataset, config)
    parser.trunk = copy.deepcopy(trunk)
    old = start.segmenter if start else None
    if isinstance(old, Parser) and (old.width, old.scheme.parts) == (parser.width, parser.scheme.parts):
        parser.load_state_dict(old.state_dict() | parser.to_domain.state_dict(prefix="to_domain."))
    train_parser(parser, faces, config.parser, seed, compute, tracker)
    networks = nn.ModuleDict({"parser": parser})
    for name, subject in SUBJECTS.items() if "lips" in dataset.scheme.present else ():
        painter = Painter(config.painter_width)
        if start and name in start.painters and start.painters[name].width == painter.width:
            painter.load_state_dict(start.painters[name].state_dict())
        if train_painter(painter, faces, subject, trunk, getattr(config, name), seed, name, compute, tracker):
            networks[name] = painter
    return {key: value.cpu().contiguous() for key, value in networks.state_dict().items()}


def equip(bundle: Bundle, weights: Mapping[str, Tensor], dataset: Dataset, config: RetouchingConfig) -> None:
    """The parser takes the place of the bundle's segmenter."""
    parser = _parser(dataset, config)
    painters = {name: Painter(config.painter_width) for name in SUBJECTS if f"{name}.to_paint.bias" in weights}
    nn.ModuleDict({"parser": parser, **painters}).load_state_dict(weights)
    bundle.segmenter, bundle.scheme, bundle.painters = parser, parser.scheme, nn.ModuleDict(painters)
    bundle.provenance |= {"retouching_data": dataset.fingerprint, "loss_retouching": config.trunk}
    bundle.eval().requires_grad_(False)


def _parser(dataset: Dataset, config: RetouchingConfig) -> Parser:
    return Parser(min(dataset.size, SIDE), config.parser_width, len(dataset.domains), dataset.scheme)
