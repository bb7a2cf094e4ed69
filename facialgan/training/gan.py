"""The state of GAN training, and one iteration of it."""

import copy
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from facialgan.bundle import Bundle
from facialgan.config import Config
from facialgan.device import Compute
from facialgan.networks import Discriminator, Segmenter
from facialgan.training.batches import Batch
from facialgan.training.distributed import Replicas
from facialgan.training.objective import GUIDES, LATENT, REFERENCE, Objective

AVERAGED = ("generator", "mapping_network", "style_encoder")
STEPPED = {LATENT: AVERAGED, REFERENCE: ("generator",)}


class GanState:
    """The four networks, their optimisers, and the moving average that becomes the model."""

    def __init__(self, config: Config, domains: Sequence[str], segmenter: Segmenter, compute: Compute) -> None:
        self.recipe, self.compute = config.training, compute
        compute.prepare_for_training()
        torch.manual_seed(config.seed)
        live = compute.place(Bundle(config.model, domains))
        discriminator = compute.place(Discriminator(config.model, len(domains)))
        self.networks: dict[str, nn.Module] = {name: live.get_submodule(name) for name in AVERAGED}
        self.networks["discriminator"] = discriminator
        self.optimisers = {name: self._adam(name) for name in self.networks}
        self.replicas = Replicas(self.networks)

        self.average = copy.deepcopy(live).eval().requires_grad_(False)
        self.averaged_pairs = tuple(self.average.parameters()), tuple(live.parameters())
        self.average.segmenter = segmenter = compute.place(segmenter).eval().requires_grad_(False)
        self.objective = Objective(
            live.generator, live.mapping_network, live.style_encoder, discriminator, segmenter, self.recipe
        )

    def _adam(self, name: str) -> torch.optim.Adam:
        recipe = self.recipe
        rate = recipe.mapping_learning_rate if name == "mapping_network" else recipe.learning_rate
        parameters = self.networks[name].parameters()
        return torch.optim.Adam(parameters, rate, betas=(0.0, 0.99), weight_decay=recipe.weight_decay, fused=True)


def step(state: GanState, batch: Batch, index: int, progress: float, warming_up: bool = False) -> dict[str, Tensor]:
    """The discriminator's updates, then the generator's, then the average. While `warming_up`, only the first."""
    objective, autocast = state.objective, state.compute.autocast
    guides = (GUIDES[index % 2],) if state.recipe.alternate_guides else GUIDES
    pieces = batch.split(state.recipe.accumulate)
    log: dict[str, Tensor] = {}

    # G does not change before its own first update, so one pass serves that and the discriminator's. Not so when
    # gradients are accumulated: keeping every piece's graph would take the memory that the pieces are meant to save.
    with autocast():
        shared = objective.translate(batch, guides[0]) if len(pieces) == 1 else None

    def discriminator_terms(piece: Batch, guide: str) -> dict[str, Tensor]:
        with torch.no_grad():
            known = shared if guide == guides[0] else None
            fake = (known or objective.translate(piece, guide, shared.content if shared else None)).fake
        return objective.discriminator_terms(piece, fake.detach(), index)

    def generator_terms(piece: Batch, guide: str) -> dict[str, Tensor]:
        known = shared if guide == guides[0] else None
        return objective.generator_terms(piece, guide, known or objective.translate(piece, guide), progress)

    def update(names: Sequence[str], guide: str, terms_of: Callable[[Batch, str], dict[str, Tensor]]) -> None:
        for piece in pieces:
            with autocast():
                terms = terms_of(piece, guide)
            values = torch.stack(list(terms.values())) / len(pieces)
            state.replicas.backward(values.sum(), names, share=piece is pieces[-1])
            for term, value in zip(terms, values.detach(), strict=True):
                log[f"{guide}/{term}"] = log.get(f"{guide}/{term}", 0) + value
        for name in names:
            state.optimisers[name].step()
            state.optimisers[name].zero_grad()

    for guide in guides:
        update(["discriminator"], guide, discriminator_terms)
    if warming_up:
        return log
    for guide in guides:
        update(STEPPED[guide], guide, generator_terms)

    with torch.no_grad():  # the average warms up, so that a short run is not mostly its initial weights
        torch._foreach_lerp_(*state.averaged_pairs, 1 - min(state.recipe.ema, (1 + index) / (10 + index)))
    return log
