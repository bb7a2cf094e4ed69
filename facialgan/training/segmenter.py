"""Pretraining the segmenter."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from facialgan.config.training import Schedule
from facialgan.data.shards import Faces, FaceSet
from facialgan.device import Compute
from facialgan.networks.segmenter import Segmenter
from facialgan.tensors import to_channels, to_signal
from facialgan.training.supervised import fit
from facialgan.training.tracking import Tracker

DOMAIN_WEIGHT = 0.2


def train_segmenter(
    faces: FaceSet,
    *,
    name: str,
    width: int,
    schedule: Schedule,
    seed: int,
    compute: Compute,
    tracker: Tracker,
    start: Segmenter | None = None,
) -> Segmenter:
    """`start`, a trained segmenter of the same width, gives all the first weights but those that tell the domain."""
    torch.manual_seed(seed)
    segmenter = Segmenter(faces.dataset.size, width, len(faces.dataset.domains), faces.scheme)
    if start:
        segmenter.load_state_dict(start.state_dict() | segmenter.to_domain.state_dict(prefix="to_domain."))

    def losses(batch: Faces) -> Mapping[str, Tensor]:
        logits, domain = segmenter(to_signal(batch.image))
        logits, masks = logits.float(), to_channels(batch.labels, faces.scheme)
        # Dice weighs the small parts as much as the face, which cross-entropy alone is slow to do.
        shared, both = (logits.sigmoid() * masks).sum((0, 2, 3)), (logits.sigmoid() + masks).sum((0, 2, 3))
        return {
            "pixels": F.binary_cross_entropy_with_logits(logits, masks),
            "dice": (1 - (2 * shared + 1) / (both + 1)).mean(),
            "domain": DOMAIN_WEIGHT * F.cross_entropy(domain.float(), batch.domain),
        }

    fit(segmenter, losses, faces, schedule, seed, name, compute, tracker)
    return segmenter
