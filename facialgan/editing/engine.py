"""A bundle's networks, frozen for inference, on batches of aligned faces."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import nn

from facialgan.bundle import Bundle
from facialgan.device import Compute
from facialgan.editing.frozen import exact_copy, finite, signal_of
from facialgan.editing.generators import Finisher, Translator
from facialgan.editing.locate import Pixels
from facialgan.errors import InputError
from facialgan.labels import Labels
from facialgan.networks.parser import Parser
from facialgan.painting.canvas import Canvas, Cover, Paint, Picture, inputs
from facialgan.pretrained import fold_batch_norms
from facialgan.recipes import defaults_of


class Engine:
    def __init__(self, bundle: Bundle, compute: Compute) -> None:
        self.compute, self.scheme = compute, bundle.scheme
        self.regional = defaults_of(bundle.config.architecture).regional
        self.generator = Finisher(bundle, compute) if self.regional else Translator(bundle, compute)
        self.segmenter = fold_batch_norms(exact_copy(bundle.segmenter, compute)) if bundle.segmenter else None
        self.painters: dict[str, Paint] = {
            name: partial(self._retouch, fold_batch_norms(exact_copy(painter, compute)))
            for name, painter in bundle.painters.items()
        }

    @property
    def translator(self) -> Translator:
        assert isinstance(self.generator, Translator)
        return self.generator

    @torch.inference_mode()
    def segment(self, faces: Sequence[Pixels]) -> list[tuple[Labels, int]]:
        """Each one's label map and domain."""
        if self.segmenter is None:
            raise InputError(
                "This model has no segmenter. Give the photo's mask with --source-mask, "
                "or import the model again with --segmenter MODEL."
            )
        labels, domains = self.segmenter.predict(signal_of(faces, self.compute.device))
        return list(zip(labels.cpu().numpy(), domains.tolist(), strict=True))

    @torch.inference_mode()
    def parse(self, picture: Pixels, size: int) -> Labels:
        """Of a frame of any shape, around a crop of this `size`."""
        assert isinstance(self.segmenter, Parser)
        labels, _ = self.segmenter.predict(signal_of([picture], self.compute.device), self.segmenter.size / size)
        return labels[0].cpu().numpy()

    @torch.inference_mode()
    def _retouch(self, painter: nn.Module, canvas: Canvas) -> tuple[Picture, Cover]:
        paint, needed = painter(*(maps.to(self.compute.device) for maps in inputs([canvas])))
        picture = ((finite(paint)[0].permute(1, 2, 0) + 1) / 2).clamp(0, 1)
        return picture.cpu().numpy(), needed[0, 0].sigmoid().cpu().numpy()
