"""A bundle's networks, frozen for inference, on batches of aligned faces."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facialgan.bundle import Bundle
from facialgan.device import Compute, Network
from facialgan.editing.locate import Pixels
from facialgan.errors import InputError
from facialgan.labels import Labels
from facialgan.networks.blocks import ResamplingConv
from facialgan.networks.parser import Parser
from facialgan.painting.canvas import Canvas, Cover, Paint, Picture, inputs
from facialgan.pretrained import fold_batch_norms
from facialgan.recipes import defaults_of
from facialgan.recipes.spec import Content
from facialgan.restyling.draft import STRIDE
from facialgan.restyling.planes import Plane
from facialgan.restyling.sketch import Sketch
from facialgan.tensors import edited_parts, stacked, to_channels, to_pixels, to_signal


class Engine:
    """A face's styles are a (domains, style) float32 table, with a row for each domain that it can be read as."""

    def __init__(self, bundle: Bundle, compute: Compute) -> None:
        self.compute, self.scheme = compute, bundle.scheme
        self.latent, self.domains = bundle.config.latent, len(bundle.domains)
        self.regional = defaults_of(bundle.config.architecture).regional
        self.generator: Any = _frozen(bundle.generator, compute)
        self.style_encoder: Any = _frozen(bundle.style_encoder, compute)
        # These stay in fp32, so that a seed or a photo gives the same style, mask or reshape on any hardware.
        exact = Compute(compute.device, "fp32")
        self.mapping_network = _frozen(bundle.mapping_network, exact)
        self.segmenter = fold_batch_norms(_frozen(bundle.segmenter, exact)) if bundle.segmenter else None
        self.painters: dict[str, Paint] = {
            name: partial(self._retouch, fold_batch_norms(_frozen(painter, exact)))
            for name, painter in bundle.painters.items()
        }

    @torch.inference_mode()
    def segment(self, faces: Sequence[Pixels]) -> list[tuple[Labels, int]]:
        """Each one's label map and domain."""
        if self.segmenter is None:
            raise InputError(
                "This model has no segmenter. Give the photo's mask with --source-mask, "
                "or import the model again with --segmenter MODEL."
            )
        labels, domains = self.segmenter.predict(self._signal(faces))
        return list(zip(labels.cpu().numpy(), domains.tolist(), strict=True))

    @torch.inference_mode()
    def parse(self, picture: Pixels, size: int) -> Labels:
        """Of a frame of any shape, around a crop of this `size`."""
        assert isinstance(self.segmenter, Parser)
        return self.segmenter.predict(self._signal([picture]), self.segmenter.size / size)[0][0].cpu().numpy()

    @torch.inference_mode()
    def sketch(self, seed: int | None, domain: int) -> Sketch:
        """Without a seed, the domain's average."""
        latent = self._latent(seed or 0) * (seed is not None)
        drawn = self.mapping_network(latent, torch.tensor([domain], device=self.compute.device))
        return Sketch(*(_finite(rows)[0].cpu().numpy() for rows in drawn))

    @torch.inference_mode()
    def finish(self, draft: Plane, guides: Plane, domain: int) -> tuple[Plane, Plane]:
        """A regional generator's picture (3, H, W), and the gain (H, W) of the draft's detail."""
        (height, width), device = draft.shape[1:], self.compute.device
        padded = [
            F.pad(torch.from_numpy(planes[None]).to(device), (0, -width % STRIDE, 0, -height % STRIDE), "replicate")
            for planes in (draft, guides)
        ]
        with self.compute.autocast():
            picture, gain = self.generator(*padded, torch.tensor([domain], device=device))
        return _finite(picture)[0, :, :height, :width].cpu().numpy(), gain[0, 0, :height, :width].cpu().numpy()

    @torch.inference_mode()
    def photo_styles(self, faces: Sequence[Pixels]) -> Tensor:
        with self.compute.autocast():
            return self.style_encoder.readings(self._signal(faces)).float()

    @torch.inference_mode()
    def random_styles(self, seed: int) -> Tensor:
        latent = self._latent(seed)
        return self.mapping_network(latent.expand(self.domains, -1), torch.arange(self.domains, device=latent.device))

    @torch.inference_mode()
    def contents(self, faces: Sequence[Pixels], sources: Sequence[Labels], targets: Sequence[Labels]) -> list[Content]:
        labels = torch.from_numpy(self.scheme.merge(np.stack([*sources, *targets]))).to(self.compute.device)
        before, after = to_channels(labels, self.scheme.merged).chunk(2)
        with self.compute.autocast():
            joined = self.generator.content(self._signal(faces), before, after, edited_parts(before, after))
        return list(zip(*(level.split(1) for level in joined), strict=True))

    @torch.inference_mode()
    def paint(self, contents: Sequence[Content], styles: Sequence[Tensor]) -> list[Pixels]:
        joined = contents[0] if len(contents) == 1 else tuple(map(torch.cat, zip(*contents, strict=True)))
        with self.compute.autocast():
            image = self.generator.render(joined, torch.stack(list(styles)))
        return list(to_pixels(_finite(image)).permute(0, 2, 3, 1).contiguous().cpu().numpy())

    @torch.inference_mode()
    def _retouch(self, painter: nn.Module, canvas: Canvas) -> tuple[Picture, Cover]:
        paint, needed = painter(*inputs([canvas], self.compute.device))
        return ((_finite(paint)[0].permute(1, 2, 0) + 1) / 2).clamp(0, 1).cpu().numpy(), needed[
            0, 0
        ].sigmoid().cpu().numpy()

    def _latent(self, seed: int) -> Tensor:
        return torch.randn(1, self.latent, generator=torch.Generator().manual_seed(seed)).to(self.compute.device)

    def _signal(self, faces: Sequence[Pixels]) -> Tensor:
        return to_signal(stacked(faces).to(self.compute.device))


class _Folded(nn.Module):
    """A resampling convolution whose kernel is computed once."""

    def __init__(self, layer: ResamplingConv) -> None:
        super().__init__()
        self.convolve = layer.convolve
        self.kernel, self.bias = nn.Parameter(layer.kernel().detach()), copy.deepcopy(layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.convolve(x, self.kernel, self.bias, stride=2, padding=1)


def _finite(image: Tensor) -> Tensor:
    if not image.isfinite().all():
        raise InputError("The model is broken: its output is not finite.")
    return image


def _frozen(network: Network, compute: Compute) -> Network:
    """A copy with its weights already in `compute`'s precision."""
    folded = {id(layer): _Folded(layer) for layer in network.modules() if isinstance(layer, ResamplingConv)}
    dtype = torch.bfloat16 if compute.precision == "bf16" else torch.float32
    return compute.place(copy.deepcopy(network, folded).to(dtype)).eval().requires_grad_(False)
