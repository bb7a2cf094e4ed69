"""What the inpainting recipe minimises. Nothing here knows of optimisers, ranks or logs.

Each step paints two faces in the style of one reference: the reference itself, from its own face with parts erased,
which has a right answer, and another person, which only the critic can judge.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from facialgan import losses
from facialgan.config.training import TrainingConfig
from facialgan.networks import (
    Critic,
    Features,
    InpaintingGenerator,
    InpaintingMappingNetwork,
    InpaintingStyleEncoder,
    Segmenter,
)
from facialgan.networks.blocks import select_domain
from facialgan.tensors import FACE, edited_shapes, grown
from facialgan.training.augmentation import augmented, shifted
from facialgan.training.batches import InpaintingBatch
from facialgan.training.updates import AVERAGED, Updates, frozen

RAMP_STEPS, ANNEAL_SHARE, LAST_RATE = 20, 0.4, 0.05
PART_MARGIN = 1 / 32  # of the frame
PART_WEIGHT = 5.0  # an erased part is a fiftieth of the picture, and most of what an edit is judged by


class Painted(NamedTuple):
    """Each holds the sources, then the references."""

    fake: Tensor
    fake_features: list[Tensor]
    real_features: list[Tensor]
    style: Tensor  # of the references alone


@dataclass(frozen=True)
class InpaintingObjective:
    generator: InpaintingGenerator
    mapping_network: InpaintingMappingNetwork
    style_encoder: InpaintingStyleEncoder
    discriminator: Critic
    features: Features
    segmenter: Segmenter  # frozen, in eval mode
    recipe: TrainingConfig

    def compile(self) -> None:
        for network in (self.generator, self.discriminator, self.features, self.segmenter):
            network.compile(dynamic=False)

    def provenance(self) -> dict[str, str | None]:
        return {"loss_features": self.recipe.features}

    def pace(self, index: int, progress: float) -> float:
        return min(1, (1 + index) / RAMP_STEPS, LAST_RATE + (1 - progress) / ANNEAL_SHARE)

    def iterate(self, updates: Updates[InpaintingBatch], progress: float, warming_up: bool) -> None:
        """One pass through G and the frozen features serves both updates."""
        shared = updates.share(self.paint)

        def discriminator_terms(piece: InpaintingBatch) -> dict[str, Tensor]:
            with torch.no_grad():
                painted = shared or self.paint(piece)
            return self.discriminator_terms(piece, painted)

        updates.make(["discriminator"], "critic", discriminator_terms)
        if not warming_up:
            updates.make(AVERAGED, "generator", lambda piece: self.generator_terms(piece, shared or self.paint(piece)))

    def paint(self, batch: InpaintingBatch) -> Painted:
        readings = self.style_encoder.readings(batch.style_image)
        style = select_domain(readings, batch.domain[:, 1])
        # E learns from reconstruction alone, and F from E. The critic would lure both to styles that no face has.
        with torch.no_grad():
            drawn = self.mapping_network(batch.latent, batch.target_domain)
            guide = torch.where(batch.latent_guided[:, None], drawn, select_domain(readings, batch.target_domain))
        image, draws = _both(batch.image), batch.augmentation.repeat(2, 1)
        masks = _both(batch.source), _both(batch.target), _both(batch.edited)
        fake = self.generator(image, torch.cat([guide, style]), *masks)
        real_features = self.features(augmented(image, draws))
        return Painted(fake, self.features(augmented(fake, draws)), real_features, style)

    def discriminator_terms(self, batch: InpaintingBatch, painted: Painted) -> dict[str, Tensor]:
        real, domain, smile = self.discriminator(painted.real_features, [x.detach() for x in painted.fake_features])
        own = _both(batch.domain)
        on_real, on_fake = (real + select_domain(domain, torch.cat([own, _painted_domains(batch)]))).chunk(2)
        return {
            "real": losses.hinge(on_real),
            "fake": losses.hinge(-on_fake),
            "domain": losses.domain_loss(domain[: len(own)], own),
            "smile": losses.smile_loss(smile[: len(own)], _both(batch.smile)),
        }

    def generator_terms(self, batch: InpaintingBatch, painted: Painted) -> dict[str, Tensor]:
        recipe, count = self.recipe, len(batch.image)
        with frozen(self.discriminator):
            real, domain, smile = self.discriminator(painted.fake_features)
        pixels = (painted.fake[count:] - batch.image[:, 1]).abs()
        pairs = zip(painted.fake_features[1:], painted.real_features[1:], strict=True)
        errors = [losses.feature_errors(fake[count:], real[count:]) for fake, real in pairs]
        parts = grown((batch.target[:, 1, :FACE] * batch.edited[:, 1, :, None, None]).amax(1, True), PART_MARGIN)
        in_parts = (pixels * parts).mean() + losses.mean_within(errors[:2], shifted(parts, batch.augmentation))
        asked = batch.target[:, 0]
        shapes = edited_shapes(batch.source[:, 0], asked, batch.edited[:, 0])
        seen, _ = self.segmenter(painted.fake[:count].contiguous(memory_format=torch.channels_last))
        following = losses.segmentation_loss_within(seen, asked, grown(shapes, PART_MARGIN))
        return {
            "adversarial": -(real + select_domain(domain, _painted_domains(batch))).mean(),
            "domain": recipe.domain_weight * losses.domain_loss(domain[:count], batch.target_domain),
            "smile": recipe.smile_weight * losses.smile_loss(smile[:count], batch.target_smile),
            "segmentation": recipe.segmentation_weight * following,
            "pixels": recipe.reconstruction_weight * pixels.mean(),
            "features": recipe.reconstruction_weight * torch.stack([error.mean() for error in errors]).mean(),
            "parts": recipe.reconstruction_weight * PART_WEIGHT * in_parts,
            "mapping": self.mapping_network.misfit(painted.style.detach(), batch.domain[:, 1]),
        }


def _both(pairs: Tensor) -> Tensor:
    """(N, 2, ...) to (2N, ...): the sources, then the references."""
    return torch.cat(pairs.unbind(1))


def _painted_domains(batch: InpaintingBatch) -> Tensor:
    return torch.cat([batch.target_domain, batch.domain[:, 1]])
