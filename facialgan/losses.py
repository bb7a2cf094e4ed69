"""The terms of the objective, unweighted, in fp32 whatever the networks ran in."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from facialgan.data.manifest import UNKNOWN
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
    """Cross-entropy of each part inside its window (N, 3, 4), averaged over a face's windows that are not empty.

    It is local because, over the whole frame, the background would drown the signal.
    """
    top, bottom, left, right = windows[..., None, None].unbind(2)
    pixel = torch.arange(logits.shape[-1], device=logits.device)
    inside = (pixel[:, None] >= top) & (pixel[:, None] < bottom) & (pixel >= left) & (pixel < right)
    return segmentation_loss_within(logits, target, inside)


def segmentation_loss_within(logits: Tensor, target: Tensor, inside: Tensor) -> Tensor:
    """The same for an area (N, 3, H, W) of any shape."""
    errors = F.binary_cross_entropy_with_logits(logits[:, :FACE].float(), target[:, :FACE].float(), reduction="none")
    area = inside.sum((2, 3))
    per_part = (errors * inside).sum((2, 3)) / area.clamp(min=1)
    return (per_part.sum(1) / (area > 0).sum(1).clamp(min=1)).mean()


def hinge(logits: Tensor) -> Tensor:
    """The critic's loss for calling these patches real. Negate the logits to call them fake."""
    return F.relu(1 - logits).mean()


def domain_loss(logits: Tensor, domain: Tensor) -> Tensor:
    """Cross-entropy of each head's mean verdict. `logits` is (N, domains, heads, patches)."""
    return F.cross_entropy(logits.mean(3), domain[:, None].expand(-1, logits.shape[2]))


def smile_loss(logits: Tensor, smile: Tensor) -> Tensor:
    """A face whose smile is UNKNOWN counts as zero, so data without that label trains without this term."""
    return (F.softplus(torch.where(smile == 1, -logits, logits)) * (smile != UNKNOWN)).mean()


def feature_errors(fake: Tensor, real: Tensor) -> Tensor:
    """(N, 1, H, W): the L1 distance at each place, as a share of that face's mean activation."""
    return (fake - real).abs().float().mean(1, keepdim=True) / (real.float().mean((1, 2, 3), keepdim=True) + 1e-6)


def mean_within(errors: Sequence[Tensor], area: Tensor) -> Tensor:
    """The mean of error maps of several sizes, each taken as zero outside `area`."""
    return torch.stack([(one * F.adaptive_avg_pool2d(area, one.shape[-1])).mean() for one in errors]).mean()
