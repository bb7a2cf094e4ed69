"""The terms of the inpainting objective."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from facialgan.data.manifest import UNKNOWN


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
