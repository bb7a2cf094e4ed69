"""The two kinds of generator, frozen for inference."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from facialgan.bundle import Bundle
from facialgan.device import Compute
from facialgan.editing.frozen import exact_copy, finite, frozen_copy, signal_of
from facialgan.editing.locate import Pixels
from facialgan.labels import Labels
from facialgan.recipes.spec import Content
from facialgan.restyling.draft import STRIDE
from facialgan.restyling.planes import Plane
from facialgan.restyling.sketch import Sketch
from facialgan.tensors import edited_parts, to_channels, to_pixels


class _Seeded:
    def __init__(self, bundle: Bundle, compute: Compute) -> None:
        self.compute, self.latent = compute, bundle.config.latent
        self.generator: Any = frozen_copy(bundle.generator, compute)
        self.mapping_network = exact_copy(bundle.mapping_network, compute)

    def _latent(self, seed: int) -> Tensor:
        return torch.randn(1, self.latent, generator=torch.Generator().manual_seed(seed)).to(self.compute.device)


class Finisher(_Seeded):
    """A regional recipe's: it paints what a collage lacks."""

    @torch.inference_mode()
    def sketch(self, seed: int | None, domain: int) -> Sketch:
        """Without a seed, the domain's average."""
        latent = self._latent(seed or 0) * (seed is not None)
        drawn = self.mapping_network(latent, torch.tensor([domain], device=self.compute.device))
        return Sketch(*(finite(rows)[0].cpu().numpy() for rows in drawn))

    @torch.inference_mode()
    def finish(self, draft: Plane, guides: Plane, domain: int) -> tuple[Plane, Plane]:
        """The picture (3, H, W), and the gain (H, W) of the draft's detail."""
        (height, width), device = draft.shape[1:], self.compute.device
        padded = [
            F.pad(torch.from_numpy(planes[None]).to(device), (0, -width % STRIDE, 0, -height % STRIDE), "replicate")
            for planes in (draft, guides)
        ]
        with self.compute.autocast():
            picture, gain = self.generator(*padded, torch.tensor([domain], device=device))
        return finite(picture)[0, :, :height, :width].cpu().numpy(), gain[0, 0, :height, :width].cpu().numpy()


class Translator(_Seeded):
    """It repaints the whole crop. A face's styles are a table, with a row for each domain that it can be read as."""

    def __init__(self, bundle: Bundle, compute: Compute) -> None:
        super().__init__(bundle, compute)
        self.scheme, self.domains = bundle.scheme, len(bundle.domains)
        self.style_encoder: Any = frozen_copy(bundle.style_encoder, compute)

    @torch.inference_mode()
    def photo_styles(self, faces: Sequence[Pixels]) -> Tensor:
        with self.compute.autocast():
            return self.style_encoder.readings(signal_of(faces, self.compute.device)).float()

    @torch.inference_mode()
    def random_styles(self, seed: int) -> Tensor:
        latent = self._latent(seed)
        return self.mapping_network(latent.expand(self.domains, -1), torch.arange(self.domains, device=latent.device))

    @torch.inference_mode()
    def contents(self, faces: Sequence[Pixels], sources: Sequence[Labels], targets: Sequence[Labels]) -> list[Content]:
        labels = torch.from_numpy(self.scheme.merge(np.stack([*sources, *targets]))).to(self.compute.device)
        before, after = to_channels(labels, self.scheme.merged).chunk(2)
        with self.compute.autocast():
            joined = self.generator.content(
                signal_of(faces, self.compute.device), before, after, edited_parts(before, after)
            )
        return list(zip(*(level.split(1) for level in joined), strict=True))

    @torch.inference_mode()
    def paint(self, contents: Sequence[Content], styles: Sequence[Tensor]) -> list[Pixels]:
        joined = contents[0] if len(contents) == 1 else tuple(map(torch.cat, zip(*contents, strict=True)))
        with self.compute.autocast():
            image = self.generator.render(joined, torch.stack(list(styles)))
        return list(to_pixels(finite(image)).permute(0, 2, 3, 1).contiguous().cpu().numpy())

    def likeliest_domain(self, face: Pixels, labels: Labels, styles: Tensor) -> int:
        """The one whose reading of the face's `styles` best gives the face back."""
        copies = self.paint(self.contents([face], [labels], [labels]) * self.domains, [*styles])
        return int(np.argmin([cv2.norm(copy, face, cv2.NORM_L1) for copy in copies]))
