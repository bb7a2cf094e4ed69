"""Between stored pixels and labels, and what the networks take and give."""

from collections.abc import Iterable

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from facialgan.labels import BACKGROUND, FIVE, Scheme

FACE = -1  # the mask channel after the parts: the skin with the parts included


def to_signal(pixels: Tensor) -> Tensor:
    """(N, 3, H, W) uint8 to float32 in [-1, 1], channels last."""
    return pixels.to(torch.float32, memory_format=torch.channels_last, copy=True).div_(127.5).sub_(1)


def to_pixels(image: Tensor) -> Tensor:
    """The inverse of `to_signal`; it clamps."""
    return ((image.float() + 1) * 127.5).round().clamp(0, 255).to(torch.uint8)


def to_channels(labels: Tensor, scheme: Scheme = FIVE) -> Tensor:
    """Label maps (N, H, W) to float32 masks (N, parts + 1, H, W): each of the scheme's features, then the face."""
    masks = torch.stack([*(labels == label for label in scheme.features.values()), labels != BACKGROUND], 1)
    return masks.to(torch.uint8).float()  # twice as fast as straight from bool


def edited_parts(source: Tensor, target: Tensor) -> Tensor:
    """(N, parts) bool: the parts whose shape differs between two batches of masks."""
    return (source[:, :FACE] != target[:, :FACE]).flatten(2).any(2)


def edited_shapes(source: Tensor, target: Tensor, edited: Tensor) -> Tensor:
    """(N, parts, H, W): the old and the new shape together of each part that is `edited`."""
    return torch.maximum(source[:, :FACE], target[:, :FACE]) * edited[:, :, None, None]


def grown(masks: Tensor, margin: float) -> Tensor:
    """Dilated by a square. `margin` is a share of the frame, and at least a pixel."""
    reach = max(round(margin * masks.shape[-1]), 1)
    return F.max_pool2d(F.max_pool2d(masks, (1, 2 * reach + 1), 1, (0, reach)), (2 * reach + 1, 1), 1, (reach, 0))


def photos(pixels: Tensor) -> list[Image.Image]:
    """From (N, 3, H, W) uint8, on any device."""
    return [Image.fromarray(image) for image in pixels.permute(0, 2, 3, 1).cpu().numpy()]


def stacked(images: Iterable[Image.Image | np.ndarray]) -> Tensor:
    """The inverse of `photos`, for images or maps of one size."""
    return torch.from_numpy(np.stack([np.atleast_3d(np.asarray(image)) for image in images])).permute(0, 3, 1, 2)
