"""Between batches of pixels and PIL's images."""

from collections.abc import Iterable

import numpy as np
import torch
from PIL import Image
from torch import Tensor


def photos(pixels: Tensor) -> list[Image.Image]:
    """From (N, 3, H, W) uint8, on any device."""
    return [Image.fromarray(image) for image in pixels.permute(0, 2, 3, 1).cpu().numpy()]


def stacked(images: Iterable[Image.Image]) -> Tensor:
    """The inverse of `photos`, for RGB images of one size."""
    return torch.from_numpy(np.stack([np.asarray(image) for image in images])).permute(0, 3, 1, 2)
