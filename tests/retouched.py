"""A model with a parser and painters, for tests that give each drawn face's own mask. It is untrained."""

from dataclasses import replace
from functools import cache

import numpy as np
import torch

from data_prep.drawn import draw_face
from facialgan.bundle import Bundle
from facialgan.config.model import ModelConfig
from facialgan.labels import CELEBAMASK
from facialgan.networks.painter import Painter
from facialgan.networks.parser import Parser
from facialgan.warping.anatomy import SIDE, Anatomy

SCHEME = CELEBAMASK.of_masks


def retouched_bundle():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        bundle = Bundle(ModelConfig(32, 4, 8, architecture="inpainting"), ("female", "male"), Parser(64, 2, 2, SCHEME))
        bundle.painters.update({name: Painter(4) for name in ("teeth", "folds", "glasses")})
    for painter in bundle.painters.values():  # each paints flat and light, and finds all that it searches
        torch.nn.init.zeros_(painter.to_paint.weight)
        torch.nn.init.constant_(painter.to_paint.bias, 0.3)
    return bundle.eval()


@cache
def drawn_anatomy(seed, merged=False):
    picture, labels = draw_face(seed, SIDE, merged=False)
    anatomy = Anatomy(np.asarray(picture), labels, SCHEME)
    return replace(anatomy, labels=SCHEME.merge(labels), scheme=SCHEME.merged) if merged else anatomy


def drawn_seed(smiling):
    return next(seed for seed in range(99) if drawn_anatomy(seed).shape("mouth").any() == smiling)
