"""The judge of shapes: a U-Net that finds the five classes, and the hair where the data has labels of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import nn

from facialgan.config.evaluation import JudgeConfig
from facialgan.data.manifest import Dataset
from facialgan.data.shards import Faces, FaceSet, Indices
from facialgan.device import Compute
from facialgan.labels import FIVE, Part, Scheme
from facialgan.networks.segmenter import Segmenter
from facialgan.training.segmenter import train_segmenter
from facialgan.training.tracking import Tracker

HAIR = len(FIVE.parts)
WITH_HAIR = Scheme((*FIVE.classes, "hair"), (*FIVE.parts, Part("hair", ("hair",), fill="skin")))


class _Lessons(FaceSet):
    """The training faces, at the judge's size and with its labels."""

    def __init__(self, dataset: Dataset, size: int) -> None:
        self._faces, self._size = FaceSet(dataset, "train", merged=False), size
        super().__init__(dataset, "train")
        self.scheme = WITH_HAIR if "hair" in dataset.scheme.present else FIVE

    def take(self, indices: Indices, flips: Sequence[bool] | NDArray[np.bool_] | None = None) -> Faces:
        faces, parts = self._faces.take(indices, flips), self._faces.scheme
        fine = F.interpolate(faces.labels[:, None], self._size, mode="nearest-exact")[:, 0].numpy()
        labels = parts.merge(fine)
        if self.scheme is WITH_HAIR:
            labels[fine == parts.numbers["hair"]] = HAIR
        image = F.interpolate(faces.image, self._size, mode="bilinear", antialias=True)
        return replace(faces, image=image, labels=torch.from_numpy(labels))


def train_judge_segmenter(dataset: Dataset, config: JudgeConfig, compute: Compute, tracker: Tracker) -> Segmenter:
    size = min(dataset.size, config.segmenter_size)
    segmenter = train_segmenter(
        _Lessons(dataset, size),
        name="judge_segmenter",
        width=config.segmenter_width,
        schedule=config.segmenter,
        seed=config.seed,
        compute=compute,
        tracker=tracker,
    )
    segmenter.size, segmenter.to_domain = size, nn.Linear(segmenter.to_domain.in_features, 1)  # the classifier's job
    return segmenter
