"""Everything that one GAN iteration consumes, as a function of (seed, step)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from facialgan.config import Config
from facialgan.config.model import PUBLISHED
from facialgan.data.batch import UNKNOWN, Pairing
from facialgan.tensors import to_channels, to_signal
from facialgan.training import augmentation
from facialgan.training.edits import free_edit, published_edit

_ITERATION, _FACE = 101, 102  # keep these random streams apart from each other and from the data order

# In the inpainting recipe.
LATENT_ODDS = 0.25  # that a source takes a style from noise
OWN_DOMAIN_ODDS = 0.15  # or that it keeps its domain, whatever the reference's, as an edit does by default
OTHER_DOMAIN_ODDS = 0.1  # or that it takes any domain
SOURCE_ODDS, REFERENCE_ODDS = (0.3, 0.4, 0.2, 0.1), (0.1, 0.2, 0.3, 0.4)  # of editing none, one, two or three parts

Drawn = dict[str, np.ndarray]  # a batch's fields, each with the faces on its first axis


@dataclass(frozen=True)
class Batch:
    """For the published recipe."""

    image: Tensor  # (N, 3, H, W)
    domain: Tensor  # (N,)
    target_domain: Tensor  # (N,)
    references: tuple[Tensor, Tensor]  # each (N, 3, H, W); the second serves the diversity loss
    latents: tuple[Tensor, Tensor]  # each (N, latent); likewise
    source: Tensor  # (N, 4, H, W) masks of the image
    target: Tensor  # (N, 4, H, W) masks to follow
    edited: Tensor  # (N, 3) bool
    windows: Tensor  # (2, N, 3, 4): per guide and part, the top, bottom, left and right of the segmentation loss

    def split(self, count: int) -> list["Batch"]:
        """Equal pieces."""
        size = len(self.image) // count
        return [self] if count == 1 else [self._take(slice(n * size, (n + 1) * size)) for n in range(count)]

    def _take(self, faces: slice) -> "Batch":
        return Batch(
            self.image[faces],
            self.domain[faces],
            self.target_domain[faces],
            (self.references[0][faces], self.references[1][faces]),
            (self.latents[0][faces], self.latents[1][faces]),
            self.source[faces],
            self.target[faces],
            self.edited[faces],
            self.windows[:, faces],
        )


@dataclass(frozen=True)
class InpaintingBatch:
    """An axis of 2 holds a source, then its reference. The reference's "edit" is from a changed mask to its own."""

    image: Tensor  # (N, 2, 3, H, W)
    domain: Tensor  # (N, 2)
    smile: Tensor  # (N, 2): 1, 0 or UNKNOWN
    source: Tensor  # (N, 2, 4, H, W) masks before the edit
    target: Tensor  # (N, 2, 4, H, W) masks to follow
    edited: Tensor  # (N, 2, 3) bool
    target_domain: Tensor  # (N,)
    target_smile: Tensor  # (N,)
    style_image: Tensor  # (N, 3, H, W): the reference, mirrored half the time so that its style holds no pose
    latent_guided: Tensor  # (N,) bool
    latent: Tensor  # (N, latent)
    augmentation: Tensor  # (N, augmentation.DRAWS)

    def split(self, count: int) -> list["InpaintingBatch"]:
        """Equal pieces."""
        return [InpaintingBatch(*piece) for piece in zip(*(x.chunk(count) for x in vars(self).values()), strict=True)]


def make_batch(
    pairing: Pairing, config: Config, step: int, first: int, device: torch.device
) -> Batch | InpaintingBatch:
    return send_batch(draw_batch(pairing, config, step, first), device)


def draw_batch(pairing: Pairing, config: Config, step: int, first: int) -> Drawn:
    """`first` is the place of this rank's first face in the global batch: a face's draws depend on that alone.

    This runs beside training, so it computes with NumPy only. On a CPU, torch in a second thread slows the first by a
    third, for good: OpenMP stops spinning once it has more threads than cores.
    """
    draw = _published if config.model.architecture == PUBLISHED else _inpainting
    faces = [
        draw(pairing, n, config, step, np.random.default_rng([config.seed, _FACE, step, first + n]))
        for n in range(len(pairing.target_domain))
    ]
    return {name: np.stack([face[name] for face in faces]) for name in faces[0]}


def send_batch(drawn: Drawn, device: torch.device) -> Batch | InpaintingBatch:
    """Pixels and labels travel as bytes, and are expanded on the device."""
    found: dict[str, Any] = {}
    for name, array in drawn.items():
        tensor = torch.from_numpy(array)
        tensor = tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor
        if name in ("image", "references", "style_image"):
            tensor = to_signal(tensor.flatten(0, -4)).unflatten(0, tensor.shape[:-3])
        elif name in ("source", "target"):
            tensor = to_channels(tensor.flatten(0, -3)).unflatten(0, tensor.shape[:-2])
        found[name] = tensor
    if "windows" not in found:
        return InpaintingBatch(**found)
    found |= {name: found[name].unbind(1) for name in ("references", "latents")}
    return Batch(**found | {"windows": found["windows"].transpose(0, 1)})


def _published(pairing: Pairing, n: int, config: Config, step: int, random: np.random.Generator) -> dict[str, Any]:
    source, iteration = pairing.source, np.random.default_rng([config.seed, _ITERATION, step])
    edit, windows = published_edit(source.labels[n].numpy(), pairing.donor.labels[n].numpy(), iteration)
    return {
        "image": source.image[n].numpy(),
        "domain": int(source.domain[n]),
        "target_domain": int(pairing.target_domain[n]),
        "references": [faces.image[n].numpy() for faces in pairing.references],
        "latents": random.standard_normal((2, config.model.latent), np.float32),
        "source": source.labels[n].numpy(),
        "target": edit.target,
        "edited": edit.edited,
        "windows": windows,
    }


def _inpainting(pairing: Pairing, n: int, config: Config, step: int, random: np.random.Generator) -> dict[str, Any]:
    source, donor, (reference, other) = pairing.source, pairing.donor, pairing.references
    own, theirs, lent, spare = (faces.labels[n].numpy() for faces in (source, reference, donor, other))
    smiles = int(source.smile[n]), int(reference.smile[n])
    edit, smile = free_edit(own, lent, smiles[0], SOURCE_ODDS, random)
    undone, _ = free_edit(theirs, spare, smiles[1], REFERENCE_ODDS, random)
    odds = [LATENT_ODDS, OWN_DOMAIN_ODDS, OTHER_DOMAIN_ODDS]
    guide = random.choice(4, p=[*odds, 1 - sum(odds)])
    return {
        "image": [source.image[n].numpy(), reference.image[n].numpy()],
        "domain": [int(source.domain[n]), int(reference.domain[n])],
        "smile": smiles,
        "source": [own, undone.target],
        "target": [edit.target, theirs],
        "edited": [edit.edited, undone.edited],
        "target_domain": int((reference, source, donor, reference)[guide].domain[n]),
        "target_smile": UNKNOWN if smiles[0] == UNKNOWN else smile,
        "style_image": reference.image[n].numpy()[..., :: random.choice([-1, 1])],
        "latent_guided": guide == 0,
        "latent": random.standard_normal(config.model.latent, np.float32),
        "augmentation": random.uniform(-1, 1, augmentation.DRAWS).astype(np.float32),
    }
