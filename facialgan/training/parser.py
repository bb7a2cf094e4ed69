"""Training the parser."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from facialgan.config.training import Schedule
from facialgan.data import snapshots
from facialgan.data.shards import Faces, FaceSet
from facialgan.device import Compute
from facialgan.labels import Labels
from facialgan.networks.parser import Parser
from facialgan.tensors import stacked
from facialgan.training.supervised import fit
from facialgan.training.tracking import Tracker

DICE_WEIGHT, DOMAIN_WEIGHT = 2.0, 0.2
OBSTRUCTED = 0.4  # of the faces
SEARCHED = 4000  # faces, for those who wear glasses
BARE = ("skin", "nose", "brows", "lips", "ears", "neck")  # the parts that have the skin's tone


def train_parser(
    parser: Parser, faces: FaceSet, schedule: Schedule, seed: int, compute: Compute, tracker: Tracker
) -> None:
    """One face of each batch wears glasses, which are otherwise too rare to be learned in minutes."""
    wearers = _wearers(faces)
    bare = np.array([part.name in BARE for part in faces.scheme.parts], np.float32)

    def snapshot(image: Tensor, labels: Tensor, random: Generator) -> tuple[snapshots.Picture, Labels]:
        picture, parts = snapshots.reframed(cv2.merge(list(image.numpy())), labels.numpy(), parser.size, random)
        picture = snapshots.retoned(picture, np.asarray(cv2.blur(bare.take(parts), (3, 3)), np.float32), random)
        if random.random() < OBSTRUCTED:
            picture, hidden = snapshots.obstructed(picture, random)
            parts[hidden] = parser.in_front
        return snapshots.degraded(picture, random), parts

    def vary(batch: Faces, step: int) -> Faces:
        random = np.random.default_rng([seed, step])
        if wearers:
            wearer = faces.take([int(random.choice(wearers))], [random.random() < 0.5])
            batch.image[:1], batch.labels[:1], batch.domain[:1] = wearer.image, wearer.labels, wearer.domain
        taken = [snapshot(image, labels, random) for image, labels in zip(batch.image, batch.labels, strict=True)]
        pictures, maps = zip(*taken, strict=True)
        # The logits have half the resolution. In turn, each of a logit's four pixels gives its label.
        halved = torch.from_numpy(np.stack(maps)[:, step % 2 :: 2, step // 2 % 2 :: 2].copy())
        return replace(batch, image=2 * stacked(pictures) - 1, labels=halved)

    def losses(batch: Faces) -> Mapping[str, Tensor]:
        (logits, domain), truth = parser.parts(batch.image), batch.labels.long()
        chances, truth = logits.permute(0, 2, 3, 1).flatten(0, 2).float().log_softmax(1), truth.flatten()
        right = chances.gather(1, truth[:, None])[:, 0]
        # Dice weighs the small parts as much as the face, which cross-entropy alone is slow to do.
        areas = torch.bincount(truth, minlength=chances.shape[1])
        shared = right.new_zeros(len(areas)).index_add(0, truth, right.exp())
        missed = 1 - 2 * shared / (chances.exp().sum(0) + areas + 1)
        return {
            "pixels": -right.mean(),
            "dice": DICE_WEIGHT * (missed * (areas > 0)).sum() / (areas > 0).sum(),
            "domain": DOMAIN_WEIGHT * F.cross_entropy(domain.float(), batch.domain),
        }

    fit(parser, losses, faces, schedule, seed, "parser", compute, tracker, vary)


def _wearers(faces: FaceSet) -> list[int]:
    if (glasses := faces.scheme.editable.get("glasses")) is None:
        return []
    return [n for n in range(min(len(faces), SEARCHED)) if (faces.take([n]).labels.numpy() == glasses).any()]
