"""Embedding a source and the outputs that were made from it."""

from collections.abc import Callable

import torch
from torch import Tensor

from evaluation.judges.arcface import ArcFace
from facialgan.checksums import sha256_of
from facialgan.editing.alignment import TEMPLATE
from facialgan.editing.detection import DEFAULT_DETECTOR, REMEDY, Detector
from facialgan.hub import fetch_model
from facialgan.tensors import photos

Embed = Callable[[Tensor], Tensor]  # (N, 3, H, W) uint8 to unit vectors on the CPU
# From some sources to an embedder for them or for one output of each, and (N,) flags for those with no face found.
Recogniser = Callable[[Tensor], tuple[Embed, Tensor]]


class FivePoint:
    """ArcFace on five-point crops. An output is cropped where its source is, so a poor one is scored, not missed."""

    def __init__(self, arcface: str | None, detector: str | None) -> None:
        self.arcface, self._detector = ArcFace(arcface), Detector(detector)
        self.detector_name = detector or DEFAULT_DETECTOR
        self.identity = f"{self.arcface.identity}-{sha256_of(fetch_model(self.detector_name, REMEDY))[:16]}"

    def framed_by(self, sources: Tensor) -> tuple[Embed, Tensor]:
        found = [self._detector.detect(photo) for photo in photos(sources)]
        points = [faces[0].points if faces else TEMPLATE * sources.shape[-1] for faces in found]
        return lambda pixels: self.arcface(photos(pixels), points), torch.tensor([not faces for faces in found])
