"""Training a painter, by hiding its part of real faces."""

from contextlib import closing
from itertools import pairwise
from typing import Protocol

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from facialgan.config.training import Schedule
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.masks import resized
from facialgan.networks.painter import Painter
from facialgan.networks.parser import STAGES, Trunk
from facialgan.painting.canvas import Lesson, inputs
from facialgan.pretrained import fold_batch_norms
from facialgan.tensors import stacked
from facialgan.training.loaders import ahead
from facialgan.training.supervised import follow, rate_at
from facialgan.training.tracking import Tracker
from facialgan.warping.anatomy import SIDE, Anatomy

TRIES = 200  # to draw a face that suits the subject, before the data is taken to have none
DEPTH = 3  # the trunk's stages that the losses read
PIXEL_WEIGHT, FEATURE_WEIGHT, CRITIC_WEIGHT = 4.0, 4.0, 0.25


class Subject(Protocol):
    """One of the modules of `facialgan.painting`."""

    TEXTURED: bool  # whether it must look real, and not only be right on average

    def suits(self, anatomy: Anatomy) -> float:
        """The chance that a face is used when it is drawn."""

    def lesson(self, image: np.ndarray, anatomy: Anatomy, random: Generator) -> Lesson: ...


class Lessons:
    """Batches as a pure function of (seed, step)."""

    def __init__(self, faces: FaceSet, subject: Subject, seed: int, batch: int) -> None:
        self.faces, self.subject, self.seed, self.batch = faces, subject, seed % 2**64, batch
        self._chances: dict[int, float] = {}  # so that a face which is passed over is read only once

    def at(self, step: int) -> list[Lesson]:
        random, lessons = np.random.default_rng([self.seed, step]), list[Lesson]()
        for _ in range(TRIES * self.batch):
            if (index := int(random.integers(len(self.faces)))) not in self._chances:
                self._chances[index] = self.subject.suits(self._read(index)[1])
            if random.random() < self._chances[index]:
                lesson = self.subject.lesson(*self._read(index), random)
                lessons.append(lesson.mirrored() if random.random() < 0.5 else lesson)
                if len(lessons) == self.batch:
                    break
        return lessons

    def _read(self, index: int) -> tuple[np.ndarray, Anatomy]:
        face = self.faces.take([index])
        image = cv2.merge(list(face.image[0].numpy()))
        crop = cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        return image, Anatomy(np.asarray(crop, np.uint8), resized(face.labels[0].numpy(), SIDE), self.faces.scheme)


class Critic(nn.Module):
    """A verdict on each patch of a picture, and of the frozen trunk's features of it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        plans = [(3, width // 2, width, 2 * width), (STAGES[1], 2 * width), (STAGES[2], 2 * width)]
        self.heads = nn.ModuleList()
        for plan in plans:
            layers = [weight_norm(nn.Conv2d(a, b, 4, 2, 1)) for a, b in pairwise(plan)]
            steps = (step for layer in layers for step in (layer, nn.LeakyReLU(0.2)))
            self.heads.append(nn.Sequential(*steps, nn.Conv2d(plan[-1], 1, 3, padding=1)))

    def forward(self, picture: Tensor, features: list[Tensor]) -> list[Tensor]:
        return [head(x).float() for head, x in zip(self.heads, [2 * picture, *features[1:]], strict=True)]


def train_painter(
    painter: Painter,
    faces: FaceSet,
    subject: Subject,
    trunk: Trunk,
    schedule: Schedule,
    seed: int,
    name: str,
    compute: Compute,
    tracker: Tracker,
) -> bool:
    """False if no face shows the subject. Pictures are compared in the features of `trunk`, which is left frozen."""
    lessons = Lessons(faces, subject, seed, schedule.batch)
    if not lessons.at(0):
        return False
    compute.place(painter).train()
    critic, features = compute.place(Critic(painter.width)), compute.place(fold_batch_norms(trunk))
    optimisers = [torch.optim.Adam(net.parameters(), betas=(0.5, 0.99), fused=True) for net in (painter, critic)]
    batches = ahead(lambda index: _as_tensors(lessons.at(index) or lessons.at(0)), compute.device)

    def step(index: int, progress: float) -> dict[str, Tensor]:
        picture, hole, guides, real, matte, searched = (x.to(compute.device, non_blocking=True) for x in next(batches))
        area = hole - searched
        with compute.autocast():
            paint, needed = painter(picture, hole, guides)
            fake = torch.lerp(real, paint, area)
            terms = {
                "pixels": PIXEL_WEIGHT * _within([_error(fake, real)], area),
                "matte": _within([F.binary_cross_entropy_with_logits(needed, matte, reduction="none")], searched),
            }
            texture, judging = _of_texture(features, critic, fake, real, area) if subject.TEXTURED else ({}, {})
        painter.zero_grad()
        critic.zero_grad()
        for loss in judging.values():
            loss.backward(inputs=list(critic.parameters()), retain_graph=True)
        torch.stack(list((terms | texture).values())).sum().backward(inputs=list(painter.parameters()))
        for optimiser, share in zip(optimisers, (1, 0.4), strict=True):
            optimiser.param_groups[0]["lr"] = share * rate_at(schedule, progress)
            optimiser.step()
        return {key: value.detach() for key, value in (terms | texture | judging).items()}

    with closing(batches):
        follow(schedule, step, len(faces), name, tracker)
    painter.eval().requires_grad_(False)
    return True


def _as_tensors(lessons: list[Lesson]) -> tuple[Tensor, ...]:
    """The painter's three inputs, the answers, where paint is needed, and where it is to find that out."""
    picture, hole, guides = inputs([lesson.canvas for lesson in lessons])
    real = 2 * stacked([lesson.answer for lesson in lessons]) - 1
    matte = stacked([one.canvas.hole if one.matte is None else one.matte for one in lessons])
    searched = hole * hole.new_tensor([lesson.matte is not None for lesson in lessons])[:, None, None, None]
    return picture, hole, guides, real, matte, searched


def _of_texture(
    features: Trunk, critic: Critic, fake: Tensor, real: Tensor, area: Tensor
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The painter's losses, and the critic's."""
    ours, theirs = features(fake, DEPTH), features(real, DEPTH)
    on_fake, on_real = critic(fake, ours), critic(real, theirs)
    errors = [_error(a, b) / (b.mean() + 1e-6) for a, b in zip(ours[1:], theirs[1:], strict=True)]
    mistakes = [F.softplus(a) + F.softplus(-b) for a, b in zip(on_fake, on_real, strict=True)]
    return {
        "features": FEATURE_WEIGHT * _within(errors, area),
        "realism": CRITIC_WEIGHT * _within([F.softplus(-verdict) for verdict in on_fake], area),
    }, {"critic": _within(mistakes, area)}


def _error(ours: Tensor, theirs: Tensor) -> Tensor:
    """(N, 1, H, W). The mean is over a last axis, or its gradient would not be channels last, which is far slower."""
    return (ours - theirs).permute(0, 2, 3, 1).abs().mean(3).float()[:, None]


def _within(maps: list[Tensor], area: Tensor) -> Tensor:
    """The mean, over maps of several sizes, of each one's mean in `area`."""
    weights = [F.adaptive_avg_pool2d(area, (one.shape[2], one.shape[3])) for one in maps]
    return torch.stack([(one * w).sum() / (w.sum() + 1e-6) for one, w in zip(maps, weights, strict=True)]).mean()
