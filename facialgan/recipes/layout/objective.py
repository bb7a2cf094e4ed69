"""What the layout recipe minimises. Nothing here knows of optimisers, ranks or logs.

Windows with holes have a right answer. A face that is turned to another domain has none, and only the critic judges it.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facialgan.recipes.layout.batch import MENDED, Batch
from facialgan.recipes.layout.config import Training
from facialgan.recipes.layout.critic import Critic, Features
from facialgan.recipes.layout.networks import Generator, SketchEncoder, Sketcher
from facialgan.restyling import sketch
from facialgan.restyling.draft import HOLE, TURN
from facialgan.training.updates import AVERAGED, Objective, Updates, frozen

RAMP_STEPS, ANNEAL_SHARE, LAST_RATE = 20, 0.4, 0.05
WINDOWS = 1 + MENDED
TURNING, STAYING = 1.6, 3.0  # how firmly a face is held to itself, against 1 for the truth in a hole
DOUBT = 0.4  # of the critic's logits, so that a face turns well past the border between two domains
FLOW, DIVERGENCE = 2.0, 0.01  # against 1 for a sketch's layout


class Painted(NamedTuple):
    """The features of every window, with each face's side by side."""

    fake: list[Tensor]
    real: list[Tensor]
    free: Tensor  # where the generator could change anything


@dataclass(frozen=True)
class LayoutObjective(Objective):
    generator: Generator
    mapping_network: Sketcher
    style_encoder: SketchEncoder
    discriminator: Critic
    features: Features
    segmenter: nn.Module  # it has no part in the losses
    recipe: Training

    def compile(self) -> None:
        for network in (self.generator, self.discriminator, self.features):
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
        draft, guides, truth = (
            rows.flatten(0, 1).contiguous(memory_format=torch.channels_last)
            for rows in (batch.draft, batch.guides, batch.truth)
        )
        fake, _ = self.generator(draft, guides, batch.target_domain.repeat_interleave(WINDOWS))
        free = torch.maximum(guides[:, HOLE, None], guides[:, TURN, None])
        return Painted(self.features(fake), self.features(truth), free)

    def discriminator_terms(self, batch: Batch, painted: Painted | None) -> dict[str, Tensor]:
        with torch.no_grad():
            painted = painted or self.paint(batch)
        both = [torch.cat([real, fake.detach()]) for real, fake in zip(painted.real, painted.fake, strict=True)]
        on_real, on_fake = zip(*(logits.chunk(2) for logits in self.discriminator(both)), strict=True)
        return {
            "real": _mean_within([F.relu(1 - logits[:, :1]) for logits in on_real], painted.free).mean(),
            "fake": _mean_within([F.relu(1 + logits[:, :1]) for logits in on_fake], painted.free).mean(),
            "domain": _domain_loss(on_real, batch.domain, painted.free),
        }

    def generator_terms(self, batch: Batch, painted: Painted | None) -> dict[str, Tensor]:
        painted = painted or self.paint(batch)
        (fake, *fakes), (real, *reals), free = painted
        verdicts, recipe = self.discriminator(painted.fake), self.recipe
        errors = [
            (ours - true).abs().float().mean(1, keepdim=True) / (true.float().mean((1, 2, 3), keepdim=True) + 1e-6)
            for ours, true in zip(fakes, reals, strict=True)
        ]
        of_faces = torch.where(batch.domain != batch.target_domain, TURNING, STAYING)
        weights = recipe.reconstruction_weight * F.pad(of_faces[:, None], (0, MENDED), value=1.0).flatten()
        return {
            "adversarial": _mean_within([F.softplus(-logits[:, :1]) for logits in verdicts], free).mean(),
            "domain": recipe.domain_weight * _domain_loss([DOUBT * x for x in verdicts], batch.target_domain, free),
            "pixels": (weights * _mean_within([F.avg_pool2d(fake - real, 4).abs()], free)).mean(),
            "features": (weights * _mean_within(errors, free)).mean(),
            **self.sketch_terms(batch),
        }

    def sketch_terms(self, batch: Batch) -> dict[str, Tensor]:
        """Those of a variational autoencoder. A surface's light and the hair's flow count only where they show."""
        maps, palette, domain = (rows.flatten(0, 1) for rows in (batch.maps, batch.palette, batch.sketch_domains))
        mean, log_variance = self.style_encoder(maps, domain)
        drawn = self.mapping_network.maps(mean + batch.noise.flatten(0, 1) * (log_variance / 2).exp(), domain)
        (shares, light, flow), (logits, drawn_light, drawn_flow) = (x.split(sketch.PARTS, 1) for x in (maps, drawn))
        return {
            "layout": F.cross_entropy(logits, shares),
            "light": ((drawn_light - light).square() * shares[:, : sketch.SURFACES] ** 8).sum(1).mean(),
            "flow": FLOW * ((drawn_flow - flow).square() * shares[:, sketch.HAIR, None]).mean(),
            "palette": self.mapping_network.misfit(palette, domain),
            "divergence": DIVERGENCE * (mean.square() + log_variance.exp() - log_variance - 1).sum(1).mean() / 2,
        }


def _mean_within(maps: list[Tensor], area: Tensor) -> Tensor:
    """(N,): each window's mean over its `area`, averaged over maps of several sizes."""
    weights = [F.adaptive_avg_pool2d(area, one.shape[-1]) for one in maps]
    means = [(one * w).mean((1, 2, 3)) / (w.mean((1, 2, 3)) + 0.05) for one, w in zip(maps, weights, strict=True)]
    return torch.stack(means).mean(0)


def _domain_loss(verdicts: list[Tensor] | tuple[Tensor, ...], domain: Tensor, free: Tensor) -> Tensor:
    """Of the windows on a face, from the face alone. Each head must be right by itself."""
    losses = []
    for logits in verdicts:
        weights = F.adaptive_avg_pool2d(free[::WINDOWS], logits.shape[-1])
        pooled = (logits[::WINDOWS, 1:] * weights).sum((2, 3)) / (weights.sum((2, 3)) + 1e-3)
        losses.append(F.cross_entropy(pooled, domain))
    return torch.stack(losses).mean()
