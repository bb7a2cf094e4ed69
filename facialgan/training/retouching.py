"""Training the parser and the painters, and giving them to a model."""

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


def new_parser(dataset: Dataset, config: RetouchingConfig) -> Parser:
    return Parser(min(dataset.size, SIDE), config.parser_width, len(dataset.domains), dataset.scheme)


def trained_parser(
    dataset: Dataset,
    config: RetouchingConfig,
    seed: int,
    compute: Compute,
    tracker: Tracker,
    start: Bundle | None = None,
) -> Parser:
    """That of `start` gives the first weights, if it has the same shape."""
    torch.manual_seed(seed)
    compute.prepare_for_training()
    parser, old = new_parser(dataset, config), start.segmenter if start else None
    parser.trunk = first_trunk(config)
    if isinstance(old, Parser) and (old.width, old.scheme.numbers) == (parser.width, parser.scheme.numbers):
        parser.load_state_dict(old.state_dict() | parser.to_domain.state_dict(prefix="to_domain."))
    train_parser(parser, FaceSet(dataset, "train", merged=False), config.parser, seed, compute, tracker)
    return parser


def trained_painters(
    dataset: Dataset,
    config: RetouchingConfig,
    seed: int,
    compute: Compute,
    tracker: Tracker,
    start: Bundle | None = None,
) -> nn.ModuleDict:
    """Likewise. Data whose labels lack the lips gives none; without glasses, not theirs."""
    faces, painters = FaceSet(dataset, "train", merged=False), nn.ModuleDict()
    torch.manual_seed(seed)
    compute.prepare_for_training()
    trunk = first_trunk(config)
    for name, subject in SUBJECTS.items() if "lips" in dataset.scheme.present else ():
        painter = Painter(config.painter_width)
        if start and name in start.painters and start.painters[name].width == painter.width:
            painter.load_state_dict(start.painters[name].state_dict())
        if train_painter(painter, faces, subject, trunk, getattr(config, name), seed, name, compute, tracker):
            painters[name] = painter
    return painters


def equip(
    bundle: Bundle,
    parser: Mapping[str, Tensor],
    painters: Mapping[str, Tensor],
    dataset: Dataset,
    config: RetouchingConfig,
) -> None:
    """With these weights. The parser takes the place of the bundle's segmenter."""
    bundle.segmenter, bundle.scheme = new_parser(dataset, config), dataset.scheme
    bundle.segmenter.load_state_dict(parser)
    names = [name for name in SUBJECTS if f"{name}.to_paint.bias" in painters]
    bundle.painters = nn.ModuleDict({name: Painter(config.painter_width) for name in names})
    bundle.painters.load_state_dict(painters)
    bundle.provenance |= {"retouching_data": dataset.fingerprint, "loss_retouching": config.trunk}
    bundle.eval().requires_grad_(False)
