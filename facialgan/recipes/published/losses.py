"""The terms of the published objective."""

import torch
import torch.nn.functional as F
from torch import Tensor

from facialgan.tensors import FACE


def looks_real(logits: Tensor) -> Tensor:
    """The non-saturating loss for calling these images real. Negate the logits to call them fake."""
    return F.softplus(-logits.float()).mean()


def r1_penalty(slope: Tensor) -> Tensor:
    """Half the squared norm of the discriminator's gradient at real images."""
    return 0.5 * slope.float().square().sum((1, 2, 3)).mean()


def distance(a: Tensor, b: Tensor) -> Tensor:
    """The L1 distance of the style, diversity and cycle terms."""
    return F.l1_loss(a.float(), b.float())


def segmentation_loss(logits: Tensor, target: Tensor, windows: Tensor) -> Tensor:
    """Inside a window (N, parts, 4) for each part."""
    top, bottom, left, right = windows[..., None, None].unbind(2)
    pixel = torch.arange(logits.shape[-1], device=logits.device)
    inside = (pixel[:, None] >= top) & (pixel[:, None] < bottom) & (pixel >= left) & (pixel < right)
    return _within(logits, target, inside)


def _within(logits: Tensor, target: Tensor, inside: Tensor) -> Tensor:
    """Cross-entropy of each part `inside` its area (N, parts, H, W), averaged over a face's areas that are not empty.

    It is local because, over the whole frame, the background would drown the signal.
    """
    errors = F.binary_cross_entropy_with_logits(logits[:, :FACE].float(), target[:, :FACE].float(), reduction="none")
    area = inside.sum((2, 3))
    per_part = (errors * inside).sum((2, 3)) / area.clamp(min=1)
    return (per_part.sum(1) / (area > 0).sum(1).clamp(min=1)).mean()
