"""Everything that one GAN iteration consumes, as a function of (seed, step)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from facialgan.config import Config
from facialgan.config.model import INPAINTING, PUBLISHED
from facialgan.data.batch import UNKNOWN, Faces, Pairing
from facialgan.tensors import to_channels, to_signal
from facialgan.training import augmentation
from facialgan.training.edits import free_edit, pick, published_edit

_ITERATION, _FACE = 101, 102  # keep these random streams apart from each other and from the data order

# In the inpainting recipe. A source's style is from noise; or it is the reference's, read in the source's own domain
# (as an edit does by default), in any domain, or in the reference's.
GUIDE_ODDS = (0.25, 0.15, 0.1, 0.5)
SOURCE_ODDS, REFERENCE_ODDS = (0.3, 0.4, 0.2, 0.1), (0.1, 0.2, 0.3, 0.4)  # of editing none, one, two or three parts

Drawn = dict[str, Tensor]  # a batch's fields, each with the faces on its first axis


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

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Batch":
        pairs = {name: fields[name].unbind(1) for name in ("references", "latents")}
        return cls(**fields | pairs | {"windows": fields["windows"].transpose(0, 1)})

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

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "InpaintingBatch":
        return cls(**fields)

    def split(self, count: int) -> list["InpaintingBatch"]:
        """Equal pieces."""
        return [InpaintingBatch(*piece) for piece in zip(*(x.chunk(count) for x in vars(self).values()), strict=True)]


def make_batch(
    pairing: Pairing, config: Config, step: int, first: int, device: torch.device
) -> Batch | InpaintingBatch:
    return send_batch(draw_batch(pairing, config, step, first), config, device)


def draw_batch(pairing: Pairing, config: Config, step: int, first: int) -> Drawn:
    """`first` is the place of this rank's first face in the global batch: a face's draws depend on that alone."""
    _, draw = _KINDS[config.model.architecture]
    roles = map(_singly, (pairing.source, *pairing.references, pairing.donor))
    faces = [
        draw(*four, config, step, np.random.default_rng([config.seed, _FACE, step, first + n]))
        for n, four in enumerate(zip(*roles, strict=True))
    ]
    return {name: torch.from_numpy(np.array([face[name] for face in faces])) for name in faces[0]}


def send_batch(drawn: Drawn, config: Config, device: torch.device) -> Batch | InpaintingBatch:
    """Pixels and labels travel as bytes, and are expanded on the device."""
    fields = {}
    for name, tensor in drawn.items():
        tensor = tensor.to(device, non_blocking=True)
        if name in ("image", "references", "style_image"):
            tensor = to_signal(tensor.flatten(0, -4)).unflatten(0, tensor.shape[:-3])
        elif name in ("source", "target"):
            tensor = to_channels(tensor.flatten(0, -3)).unflatten(0, tensor.shape[:-2])
        fields[name] = tensor
    kind, _ = _KINDS[config.model.architecture]
    return kind.of(fields)


class _Face(NamedTuple):
    image: np.ndarray
    labels: np.ndarray
    domain: int
    smile: int


def _singly(faces: Faces) -> Iterator[_Face]:
    return map(_Face, faces.image.numpy(), faces.labels.numpy(), faces.domain.tolist(), faces.smile.tolist())


def _published(
    source: _Face, reference: _Face, other: _Face, donor: _Face, config: Config, step: int, random: Generator
) -> dict[str, Any]:
    edit, windows = published_edit(source.labels, donor.labels, np.random.default_rng([config.seed, _ITERATION, step]))
    return {
        "image": source.image,
        "domain": source.domain,
        "target_domain": reference.domain,
        "references": [reference.image, other.image],
        "latents": random.standard_normal((2, config.model.latent), np.float32),
        "source": source.labels,
        "target": edit.target,
        "edited": edit.edited,
        "windows": windows,
    }


def _inpainting(
    source: _Face, reference: _Face, other: _Face, donor: _Face, config: Config, step: int, random: Generator
) -> dict[str, Any]:
    edit, smile = free_edit(source.labels, donor.labels, source.smile, SOURCE_ODDS, random)
    undone, _ = free_edit(reference.labels, other.labels, reference.smile, REFERENCE_ODDS, random)
    guide = pick(GUIDE_ODDS, random)
    return {
        "image": [source.image, reference.image],
        "domain": [source.domain, reference.domain],
        "smile": [source.smile, reference.smile],
        "source": [source.labels, undone.target],
        "target": [edit.target, reference.labels],
        "edited": [edit.edited, undone.edited],
        "target_domain": (reference, source, donor, reference)[guide].domain,
        "target_smile": UNKNOWN if source.smile == UNKNOWN else smile,
        "style_image": reference.image[..., :: (-1, 1)[random.integers(2)]],
        "latent_guided": guide == 0,
        "latent": random.standard_normal(config.model.latent, np.float32),
        "augmentation": random.uniform(-1, 1, augmentation.DRAWS).astype(np.float32),
    }


_KINDS: dict[str, tuple[type[Batch | InpaintingBatch], Callable[..., dict[str, Any]]]] = {
    PUBLISHED: (Batch, _published),
    INPAINTING: (InpaintingBatch, _inpainting),
}
