"""What each update minimises. Nothing here knows of optimisers, ranks or logs."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from facialgan import losses
from facialgan.config.training import TrainingConfig
from facialgan.networks import Content, Discriminator, Generator, MappingNetwork, Segmenter, StyleEncoder
from facialgan.training.batches import Batch

LATENT, REFERENCE = GUIDES = ("latent", "reference")


class Translation(NamedTuple):
    content: Content
    style: Tensor
    fake: Tensor


@dataclass(frozen=True)
class Objective:
    generator: Generator
    mapping_network: MappingNetwork
    style_encoder: StyleEncoder
    discriminator: Discriminator
    segmenter: Segmenter  # frozen, in eval mode
    recipe: TrainingConfig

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

    def discriminator_terms(self, batch: Batch, fake: Tensor, step: int) -> dict[str, Tensor]:
        if step % self.recipe.r1_every or not self.recipe.r1_weight:
            images, domains = torch.cat([batch.image, fake]), torch.cat([batch.domain, batch.target_domain])
            on_real, on_fake = self.discriminator(images, domains).chunk(2)
            return {"real": losses.looks_real(on_real), "fake": losses.looks_real(-on_fake)}
        real = batch.image.detach().requires_grad_()
        on_real = self.discriminator(real, batch.domain)
        (slope,) = torch.autograd.grad(on_real.sum(), real, create_graph=True)
        return {
            "real": losses.looks_real(on_real),
            "fake": losses.looks_real(-self.discriminator(fake, batch.target_domain)),
            "r1": self.recipe.r1_weight * self.recipe.r1_every * losses.r1_penalty(slope),
        }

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
