"""Everything that one GAN iteration consumes, as a function of (seed, step)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from facialgan.config import Config
from facialgan.data.batch import Pairing
from facialgan.tensors import to_channels, to_signal
from facialgan.training.edits import free_edit, published_edit

_ITERATION, _FACE = 101, 102  # keep these random streams apart from each other and from the data order


@dataclass(frozen=True)
class Batch:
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


def make_batch(pairing: Pairing, config: Config, step: int, first: int, device: torch.device) -> Batch:
    """`first` is the place of this rank's first face in the global batch: a face's draws depend on that alone."""
    edits, latents = [], []
    for place, (labels, donor) in enumerate(zip(pairing.source.labels.numpy(), pairing.donor.numpy(), strict=True)):
        random = np.random.default_rng([config.seed, _FACE, step, first + place])
        latents.append(random.standard_normal((2, config.model.latent), np.float32))
        if config.training.published_edits:
            edits.append(published_edit(labels, donor, np.random.default_rng([config.seed, _ITERATION, step])))
        else:
            edits.append(free_edit(labels, donor, random))

    def send(array: Tensor | np.ndarray) -> Tensor:
        tensor = torch.as_tensor(array)
        return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor

    references, noise = send(pairing.references), send(np.stack(latents, 1))
    return Batch(
        image=to_signal(send(pairing.source.image)),
        domain=send(pairing.source.domain),
        target_domain=send(pairing.target_domain),
        references=(to_signal(references[0]), to_signal(references[1])),
        latents=(noise[0], noise[1]),
        source=to_channels(send(pairing.source.labels)),
        target=to_channels(send(np.stack([edit.target for edit in edits]))),
        edited=send(np.stack([edit.edited for edit in edits])),
        windows=send(np.stack([edit.windows for edit in edits], 1)),
    )
