"""Everything that one GAN iteration consumes, as a function of (seed, step)."""

from collections.abc import Callable, Sequence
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
LATENT_DRAWS = 8
LATENT_ODDS = 0.25  # that a source takes a style from noise
OWN_DOMAIN_ODDS = 0.15  # or that it keeps its domain, whatever the reference's, as an edit does by default
OTHER_DOMAIN_ODDS = 0.1  # or that it takes any domain
SOURCE_ODDS, REFERENCE_ODDS = (0.3, 0.4, 0.2, 0.1), (0.1, 0.2, 0.3, 0.4)  # of editing none, one, two or three parts

Send = Callable[[Tensor | np.ndarray], Tensor]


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
    latents: Tensor  # (N, LATENT_DRAWS, latent)
    augmentation: Tensor  # (N, augmentation.DRAWS)

    def split(self, count: int) -> list["InpaintingBatch"]:
        """Equal pieces."""
        return [InpaintingBatch(*piece) for piece in zip(*(x.chunk(count) for x in vars(self).values()), strict=True)]


def make_batch(
    pairing: Pairing, config: Config, step: int, first: int, device: torch.device
) -> Batch | InpaintingBatch:
    """`first` is the place of this rank's first face in the global batch: a face's draws depend on that alone."""

    def send(array: Tensor | np.ndarray) -> Tensor:
        tensor = torch.as_tensor(array)
        return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor

    places = range(first, first + len(pairing.target_domain))
    randoms = [np.random.default_rng([config.seed, _FACE, step, place]) for place in places]
    if config.model.architecture == PUBLISHED:
        return _published(pairing, config, step, randoms, send)
    return _inpainting(pairing, config, randoms, send)


def _published(
    pairing: Pairing, config: Config, step: int, randoms: Sequence[np.random.Generator], send: Send
) -> Batch:
    faces = zip(pairing.source.labels.numpy(), pairing.donor.labels.numpy(), strict=True)
    drawn = [published_edit(*face, np.random.default_rng([config.seed, _ITERATION, step])) for face in faces]
    edits, windows = zip(*drawn, strict=True)
    noise = send(np.stack([random.standard_normal((2, config.model.latent), np.float32) for random in randoms], 1))
    first, second = (to_signal(send(faces.image)) for faces in pairing.references)
    return Batch(
        image=to_signal(send(pairing.source.image)),
        domain=send(pairing.source.domain),
        target_domain=send(pairing.target_domain),
        references=(first, second),
        latents=(noise[0], noise[1]),
        source=to_channels(send(pairing.source.labels)),
        target=to_channels(send(np.stack([edit.target for edit in edits]))),
        edited=send(np.stack([edit.edited for edit in edits])),
        windows=send(np.stack(windows, 1)),
    )


def _inpainting(
    pairing: Pairing, config: Config, randoms: Sequence[np.random.Generator], send: Send
) -> InpaintingBatch:
    source, donor, (reference, other) = pairing.source, pairing.donor, pairing.references

    def draw(n: int, random: np.random.Generator) -> dict[str, Any]:
        own, theirs, lent, spare = (faces.labels[n].numpy() for faces in (source, reference, donor, other))
        edit, smile = free_edit(own, lent, int(source.smile[n]), SOURCE_ODDS, random)
        undone, _ = free_edit(theirs, spare, int(reference.smile[n]), REFERENCE_ODDS, random)
        odds = [LATENT_ODDS, OWN_DOMAIN_ODDS, OTHER_DOMAIN_ODDS]
        guide, style_image = random.choice(4, p=[*odds, 1 - sum(odds)]), reference.image[n].numpy()
        return {
            "source": np.stack([own, undone.target]),
            "target": np.stack([edit.target, theirs]),
            "edited": np.stack([edit.edited, undone.edited]),
            "target_domain": int((reference, source, donor, reference)[guide].domain[n]),
            "target_smile": UNKNOWN if source.smile[n] == UNKNOWN else smile,
            "style_image": style_image[..., :: random.choice([-1, 1])],
            "latent_guided": guide == 0,
            "latents": random.standard_normal((LATENT_DRAWS, config.model.latent), np.float32),
            "augmentation": random.uniform(-1, 1, augmentation.DRAWS).astype(np.float32),
        }

    faces = [draw(n, random) for n, random in enumerate(randoms)]
    found = {name: send(np.stack([face[name] for face in faces])) for name in faces[0]}
    for name in ("source", "target"):
        found[name] = to_channels(found[name].flatten(0, 1)).unflatten(0, (-1, 2))
    found["style_image"] = to_signal(found["style_image"])
    return InpaintingBatch(
        image=torch.stack([to_signal(send(source.image)), to_signal(send(reference.image))], 1),
        domain=send(torch.stack([source.domain, reference.domain], 1)),
        smile=send(torch.stack([source.smile, reference.smile], 1)),
        **found,
    )
