"""A bundle's networks, one aligned face at a time, so that no result depends on what else is in a batch."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from facialgan.bundle import Bundle
from facialgan.device import Compute
from facialgan.editing.frozen import dtype_of, freeze
from facialgan.masks import Labels
from facialgan.networks import Content
from facialgan.tensors import edited_parts, to_channels, to_pixels, to_signal

Pixels = NDArray[np.uint8]  # (H, W, 3)


class Engine:
    """Styles come as (domains, style) float32 tables, with a row for each domain that they can be read as."""

    def __init__(self, bundle: Bundle, compute: Compute) -> None:
        self.compute, self.latent, self.domains = compute, bundle.config.latent, len(bundle.domains)
        self.generator = freeze(bundle.generator, compute)
        self.style_encoder = freeze(bundle.style_encoder, compute)
        # These two stay in fp32, so that a seed or a photo gives the same style or mask on any hardware.
        exact = Compute(compute.device, "fp32")
        self.mapping_network = freeze(bundle.mapping_network, exact)
        self.segmenter = freeze(bundle.segmenter, exact) if bundle.segmenter else None

    @torch.inference_mode()
    def segment(self, face: Pixels) -> tuple[Labels, int]:
        """The label map and the domain."""
        assert self.segmenter is not None
        labels, domain = self.segmenter.predict(self._signal(face))
        return labels[0].cpu().numpy(), int(domain)

    @torch.inference_mode()
    def photo_styles(self, face: Pixels) -> Tensor:
        return self.style_encoder.readings(self._signal(face))[0].float()

    @torch.inference_mode()
    def random_styles(self, seed: int) -> Tensor:
        latent = torch.randn(1, self.latent, generator=torch.Generator().manual_seed(seed)).to(self.compute.device)
        return self.mapping_network(latent.expand(self.domains, -1), torch.arange(self.domains, device=latent.device))

    @torch.inference_mode()
    def content(self, face: Pixels, source: Labels, target: Labels) -> Content:
        before, after = to_channels(torch.from_numpy(np.stack([source, target])).to(self.compute.device)).chunk(2)
        return self.generator.content(self._signal(face), before, after, edited_parts(before, after))

    @torch.inference_mode()
    def render(self, content: Content, style: Tensor) -> Pixels:
        image = self.generator.render(content, style[None].to(dtype_of(self.compute)))
        return to_pixels(image)[0].permute(1, 2, 0).contiguous().cpu().numpy()

    def _signal(self, face: Pixels) -> Tensor:
        return to_signal(torch.tensor(face, device=self.compute.device).permute(2, 0, 1)[None])
