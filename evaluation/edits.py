"""The changes of mask that are scored, on batches of label maps. They are the operations that users get."""

import numpy as np
import torch
from torch import Tensor

from facialgan import masks
from facialgan.labels import FIVE, Scheme


def scaled(labels: Tensor, part: int, scale: float, scheme: Scheme = FIVE) -> Tensor:
    return torch.from_numpy(np.stack([masks.transform(one, part, scale, scheme=scheme) for one in labels.numpy()]))


def borrowed(labels: Tensor, part: int, donors: Tensor, scheme: Scheme = FIVE) -> Tensor:
    """With the donors' part. Where either face lacks that part, the map stays as it is."""
    pairs = zip(labels.numpy(), donors.numpy() == part, strict=True)
    return torch.from_numpy(
        np.stack([masks.redraw(one, part, new, scheme) if new.any() and part in one else one for one, new in pairs])
    )
