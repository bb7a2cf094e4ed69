"""Differentiable augmentation (Zhao et al. 2020). The critic sees real and generated faces alike through it, so it
cannot memorise a small set, and the generator gains nothing by imitating it.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

DRAWS = 5  # uniform in [-1, 1] for each face: brightness, saturation, contrast, and the shifts up and left
BRIGHTNESS, SATURATION, CONTRAST, SHIFT = 0.3, 0.6, 0.3, 0.1


def augmented(image: Tensor, draws: Tensor) -> Tensor:
    brightness, saturation, contrast = draws[:, :3, None, None].split(1, 1)
    grey = image.mean(1, keepdim=True)
    image = grey + BRIGHTNESS * brightness + (image - grey) * (1 + SATURATION * saturation)
    return shifted(image * (1 + CONTRAST * contrast), draws)


def shifted(image: Tensor, draws: Tensor) -> Tensor:
    """By whole pixels, since interpolation would hide blur from the critic. What comes into the frame is zero."""
    count, size, device = len(image), image.shape[-1], image.device
    most = int(SHIFT * size)
    steps = (draws[:, 3:, None] * (most + 0.49)).round().long() + most + torch.arange(size, device=device)
    padded = F.pad(image, (most,) * 4).permute(0, 2, 3, 1).flatten(1, 2)
    places = (steps[:, 0, :, None] * (size + 2 * most) + steps[:, 1, None, :]).view(count, -1, 1)
    return padded.gather(1, places.expand(-1, -1, image.shape[1])).unflatten(1, (size, size)).permute(0, 3, 1, 2)
