"""The loss that recipes share. Like their own, it is unweighted, and in fp32 whatever the networks ran in."""

import torch.nn.functional as F
from torch import Tensor

from facialgan.tensors import FACE


def segmentation_loss_within(logits: Tensor, target: Tensor, inside: Tensor) -> Tensor:
    """Cross-entropy of each part `inside` its area (N, parts, H, W), averaged over a face's areas that are not empty.

    It is local because, over the whole frame, the background would drown the signal.
    """
    errors = F.binary_cross_entropy_with_logits(logits[:, :FACE].float(), target[:, :FACE].float(), reduction="none")
    area = inside.sum((2, 3))
    per_part = (errors * inside).sum((2, 3)) / area.clamp(min=1)
    return (per_part.sum(1) / (area > 0).sum(1).clamp(min=1)).mean()
