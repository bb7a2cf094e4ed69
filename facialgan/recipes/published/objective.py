"""What each update of the published recipe minimises. Nothing here knows of optimisers, ranks or logs."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from facialgan.networks.segmenter import Segmenter
from facialgan.recipes.published import losses
from facialgan.recipes.published.batch import Batch
from facialgan.recipes.published.config import Training
from facialgan.recipes.published.generator import Generator
from facialgan.recipes.published.networks import Discriminator, MappingNetwork, StyleEncoder
from facialgan.recipes.spec import Content
from facialgan.training.updates import AVERAGED, Objective, Updates, frozen

LATENT, REFERENCE = GUIDES = ("latent", "reference")
STEPPED = {LATENT: AVERAGED, REFERENCE: ("generator",)}


class Translation(NamedTuple):
    content: Content
    style: Tensor
    fake: Tensor


@dataclass(frozen=True)
class PublishedObjective(Objective):
    generator: Generator
    mapping_network: MappingNetwork
    style_encoder: StyleEncoder
    discriminator: Discriminator
    segmenter: Segmenter  # frozen, in eval mode
    recipe: Training

    def compile(self) -> None:
        for method in ("content", "render"):
            setattr(self.generator, method, torch.compile(getattr(self.generator, method), dynamic=False))
        for network in (self.style_encoder, self.discriminator, self.segmenter):
            network.compile(dynamic=False)

    def iterate(self, updates: Updates[Batch], progress: float, warming_up: bool) -> None:
        """G does not change before its own first update, so one pass serves that and the discriminator's."""
        shared = updates.share(partial(self.translate, guide=LATENT))
        for guide in GUIDES:
            updates.make(["discriminator"], guide, partial(self.discriminator_terms, guide=guide, shared=shared))
        for guide in () if warming_up else GUIDES:
            with frozen(self.discriminator, *([self.style_encoder] if guide == REFERENCE else [])):
                known = shared if guide == LATENT else None
                updates.make(
                    STEPPED[guide], guide, partial(self.generator_terms, guide=guide, known=known, progress=progress)
                )

    def style(self, batch: Batch, guide: str, origin: Tensor) -> Tensor:
        if guide == LATENT:
            return self.mapping_network(origin, batch.target_domain)
        with torch.no_grad():  # reference-guided updates leave E alone: training it on them is known to hurt badly
            return self.style_encoder(origin, batch.target_domain)

    def translate(self, batch: Batch, guide: str, content: Content | None = None) -> Translation:
        """Pass the `content` of an earlier translation of this batch if G has not changed since."""
        content = content or self.generator.content(batch.image, batch.source, batch.target, batch.edited)
        style = self.style(batch, guide, getattr(batch, guide).first)
        return Translation(content, style, self.generator.render(content, style))

    def discriminator_terms(self, batch: Batch, guide: str, shared: Translation | None) -> dict[str, Tensor]:
        with torch.no_grad():
            known = shared if guide == LATENT else None
            fake = (known or self.translate(batch, guide, shared.content if shared else None)).fake.detach()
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

    def generator_terms(
        self, batch: Batch, guide: str, known: Translation | None, progress: float
    ) -> dict[str, Tensor]:
        recipe, (content, style, fake) = self.recipe, known or self.translate(batch, guide)
        _, second, windows = getattr(batch, guide)
        with torch.no_grad():
            other = self.generator.render(content, self.style(batch, guide, second))
        with torch.set_grad_enabled(guide == LATENT):
            own_style = self.style_encoder(batch.image, batch.domain)
        back = self.generator(fake, own_style, batch.source, batch.source, batch.edited)
        masks, _ = self.segmenter(fake)
        return {
            "adversarial": losses.looks_real(self.discriminator(fake, batch.target_domain)),
            "style": recipe.style_weight * losses.distance(self.style_encoder(fake, batch.target_domain), style),
            "diversity": -recipe.diversity_weight * (1 - progress) * losses.distance(fake, other),
            "cycle": recipe.cycle_weight * losses.distance(back, batch.image),
            "segmentation": recipe.segmentation_weight * losses.segmentation_loss(masks, batch.target, windows),
        }
