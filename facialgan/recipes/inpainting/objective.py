"""What the inpainting recipe minimises. Nothing here knows of optimisers, ranks or logs.

Each step paints two faces in the style of one reference: the reference itself, from its own face with parts erased,
which has a right answer, and another person, which only the critic can judge.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from facialgan.losses import segmentation_loss_within
from facialgan.networks.blocks import select_domain
from facialgan.networks.segmenter import Segmenter
from facialgan.recipes.inpainting import losses
from facialgan.recipes.inpainting.augmentation import augmented, shifted
from facialgan.recipes.inpainting.batch import Batch, Painting
from facialgan.recipes.inpainting.config import Training
from facialgan.recipes.inpainting.critic import Critic, Features
from facialgan.recipes.inpainting.networks import Generator, MappingNetwork, StyleEncoder
from facialgan.tensors import FACE, edited_shapes, grown
from facialgan.training.batches import over
from facialgan.training.updates import AVERAGED, Objective, Updates, frozen

RAMP_STEPS, ANNEAL_SHARE, LAST_RATE = 20, 0.4, 0.05
PART_MARGIN = 1 / 32  # of the frame
PART_WEIGHT = 5.0  # an erased part is a fiftieth of the picture, and most of what an edit is judged by


class Roles(NamedTuple):
    restyled: Tensor
    rebuilt: Tensor

    @classmethod
    def of(cls, joined: Tensor) -> "Roles":
        return cls(*joined.chunk(2))


class Painted(NamedTuple):
    """The networks take both roles in one pass, so all but `style` hold the restyled faces and then the rebuilt."""

    asked: Painting
    fake: Tensor
    fake_features: list[Tensor]
    real_features: list[Tensor]
    style: Tensor


@dataclass(frozen=True)
class InpaintingObjective(Objective):
    generator: Generator
    mapping_network: MappingNetwork
    style_encoder: StyleEncoder
    discriminator: Critic
    features: Features
    segmenter: Segmenter  # frozen, in eval mode
    recipe: Training

    def compile(self) -> None:
        for network in (self.generator, self.discriminator, self.features, self.segmenter):
            network.compile(dynamic=False)

    def pace(self, index: int, progress: float) -> float:
        return min(1, (1 + index) / RAMP_STEPS, LAST_RATE + (1 - progress) / ANNEAL_SHARE)

    def iterate(self, updates: Updates[Batch], progress: float, warming_up: bool) -> None:
        """One pass through G and the frozen features serves both updates."""
        shared = updates.share(self.paint)
        updates.make(["discriminator"], "critic", partial(self.discriminator_terms, painted=shared))
        if not warming_up:
            with frozen(self.discriminator):
                updates.make(AVERAGED, "generator", partial(self.generator_terms, painted=shared))

    def paint(self, batch: Batch) -> Painted:
        readings, domain = self.style_encoder.readings(batch.style_image), batch.restyled.target_domain
        style = select_domain(readings, batch.rebuilt.domain)
        # E learns from reconstruction alone, and F from E. The critic would lure both to styles that no face has.
        with torch.no_grad():
            drawn = self.mapping_network(batch.latent, domain)
            guide = torch.where(batch.latent_guided[:, None], drawn, select_domain(readings, domain))
        both, draws = (
            over(lambda *rows: torch.cat(rows), batch.restyled, batch.rebuilt),
            batch.augmentation.repeat(2, 1),
        )
        fake = self.generator(both.image, torch.cat([guide, style]), both.source, both.target, both.edited)
        real_features = self.features(augmented(both.image, draws))
        return Painted(both, fake, self.features(augmented(fake, draws)), real_features, style)

    def discriminator_terms(self, batch: Batch, painted: Painted | None) -> dict[str, Tensor]:
        with torch.no_grad():
            painted = painted or self.paint(batch)
        real, domain, smile = self.discriminator(painted.real_features, [x.detach() for x in painted.fake_features])
        asked = painted.asked
        on_real, on_fake = (real + select_domain(domain, torch.cat([asked.domain, asked.target_domain]))).chunk(2)
        (real_domain, _), (real_smile, _) = domain.chunk(2), smile.chunk(2)
        return {
            "real": losses.hinge(on_real),
            "fake": losses.hinge(-on_fake),
            "domain": losses.domain_loss(real_domain, asked.domain),
            "smile": losses.smile_loss(real_smile, asked.smile),
        }

    def generator_terms(self, batch: Batch, painted: Painted | None) -> dict[str, Tensor]:
        painted = painted or self.paint(batch)
        recipe, restyled, rebuilt, fake = self.recipe, batch.restyled, batch.rebuilt, Roles.of(painted.fake)
        real, domain, smile = self.discriminator(painted.fake_features)
        pixels = (fake.rebuilt - rebuilt.image).abs()
        _, *levels = zip(painted.fake_features, painted.real_features, strict=True)
        errors = [losses.feature_errors(Roles.of(ours).rebuilt, Roles.of(true).rebuilt) for ours, true in levels]
        parts = grown((rebuilt.target[:, :FACE] * rebuilt.edited[:, :, None, None]).amax(1, True), PART_MARGIN)
        in_parts = (pixels * parts).mean() + losses.mean_within(errors[:2], shifted(parts, batch.augmentation))
        shapes = grown(edited_shapes(restyled.source, restyled.target, restyled.edited), PART_MARGIN)
        seen, _ = self.segmenter(fake.restyled.contiguous(memory_format=torch.channels_last))
        return {
            "adversarial": -(real + select_domain(domain, painted.asked.target_domain)).mean(),
            "domain": recipe.domain_weight * losses.domain_loss(Roles.of(domain).restyled, restyled.target_domain),
            "smile": recipe.smile_weight * losses.smile_loss(Roles.of(smile).restyled, batch.target_smile),
            "segmentation": recipe.segmentation_weight * segmentation_loss_within(seen, restyled.target, shapes),
            "pixels": recipe.reconstruction_weight * pixels.mean(),
            "features": recipe.reconstruction_weight * torch.stack([error.mean() for error in errors]).mean(),
            "parts": recipe.reconstruction_weight * PART_WEIGHT * in_parts,
            "mapping": self.mapping_network.misfit(painted.style.detach(), rebuilt.domain),
        }
