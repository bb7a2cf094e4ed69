"""What each update of the published recipe minimises. Nothing here knows of optimisers, ranks or logs."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from facialgan import losses
from facialgan.config.training import TrainingConfig
from facialgan.networks import Content, Discriminator, Generator, MappingNetwork, Segmenter, StyleEncoder
from facialgan.training.batches import Batch
from facialgan.training.updates import AVERAGED, Updates, frozen

LATENT, REFERENCE = GUIDES = ("latent", "reference")
STEPPED = {LATENT: AVERAGED, REFERENCE: ("generator",)}


class Translation(NamedTuple):
    content: Content
    style: Tensor
    fake: Tensor


@dataclass(frozen=True)
class PublishedObjective:
    generator: Generator
    mapping_network: MappingNetwork
    style_encoder: StyleEncoder
    discriminator: Discriminator
    segmenter: Segmenter  # frozen, in eval mode
    recipe: TrainingConfig

    def compile(self) -> None:
        for method in ("content", "render"):
            setattr(self.generator, method, torch.compile(getattr(self.generator, method), dynamic=False))
        for network in (self.style_encoder, self.discriminator, self.segmenter):
            network.compile(dynamic=False)

    def provenance(self) -> dict[str, str | None]:
        """What a model owes to other people's weights."""
        return {}

    def pace(self, index: int, progress: float) -> float:
        """The share of the learning rates to use."""
        return 1.0

    def iterate(self, updates: Updates[Batch], progress: float, warming_up: bool) -> None:
        """G does not change before its own first update, so one pass serves that and the discriminator's."""
        shared = updates.share(partial(self.translate, guide=LATENT))

        def discriminator_terms(piece: Batch, guide: str) -> dict[str, Tensor]:
            with torch.no_grad():
                known = shared if guide == LATENT else None
                fake = (known or self.translate(piece, guide, shared.content if shared else None)).fake
            return self.discriminator_terms(piece, fake.detach())

        def generator_terms(piece: Batch, guide: str) -> dict[str, Tensor]:
            known = shared if guide == LATENT else None
            with frozen(self.discriminator, *([self.style_encoder] if guide == REFERENCE else [])):
                return self.generator_terms(piece, guide, known or self.translate(piece, guide), progress)

        for guide in GUIDES:
            updates.make(["discriminator"], guide, partial(discriminator_terms, guide=guide))
        for guide in () if warming_up else GUIDES:
            updates.make(STEPPED[guide], guide, partial(generator_terms, guide=guide))

    def style(self, batch: Batch, guide: str, which: int) -> Tensor:
        if guide == LATENT:
            return self.mapping_network(batch.latents[which], batch.target_domain)
        with torch.no_grad():  # reference-guided updates leave E alone: training it on them is known to hurt badly
            return self.style_encoder(batch.references[which], batch.target_domain)

    def translate(self, batch: Batch, guide: str, content: Content | None = None) -> Translation:
        """Pass the `content` of an earlier translation of this batch if G has not changed since."""
        content = content or self.generator.content(batch.image, batch.source, batch.target, batch.edited)
        style = self.style(batch, guide, 0)
        return Translation(content, style, self.generator.render(content, style))

    def discriminator_terms(self, batch: Batch, fake: Tensor) -> dict[str, Tensor]:
        real = batch.image.detach().requires_grad_(bool(self.recipe.r1_weight))
        on_real = self.discriminator.forward(real, batch.domain)  # never compiled: R1 differentiates it twice
        terms = {
            "real": losses.looks_real(on_real),
            "fake": losses.looks_real(-self.discriminator(fake, batch.target_domain)),
        }
        if self.recipe.r1_weight:
            (slope,) = torch.autograd.grad(on_real.sum(), real, create_graph=True)
            terms["r1"] = self.recipe.r1_weight * losses.r1_penalty(slope)
        return terms

    def generator_terms(self, batch: Batch, guide: str, translation: Translation, progress: float) -> dict[str, Tensor]:
        recipe, (content, style, fake) = self.recipe, translation
        with torch.no_grad():
            other = self.generator.render(content, self.style(batch, guide, 1))
        with torch.set_grad_enabled(guide == LATENT):
            own_style = self.style_encoder(batch.image, batch.domain)
        back = self.generator(fake, own_style, batch.source, batch.source, batch.edited)
        masks, _ = self.segmenter(fake)
        windows = batch.windows[GUIDES.index(guide)]
        return {
            "adversarial": losses.looks_real(self.discriminator(fake, batch.target_domain)),
            "style": recipe.style_weight * losses.distance(self.style_encoder(fake, batch.target_domain), style),
            "diversity": -recipe.diversity_weight * (1 - progress) * losses.distance(fake, other),
            "cycle": recipe.cycle_weight * losses.distance(back, batch.image),
            "segmentation": recipe.segmentation_weight * losses.segmentation_loss(masks, batch.target, windows),
        }
