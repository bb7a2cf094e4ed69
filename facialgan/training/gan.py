"""The state of GAN training, and one iteration of it."""

import copy
import logging
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from facialgan.bundle import Bundle
from facialgan.config import Config
from facialgan.device import Compute
from facialgan.networks.parser import Parser
from facialgan.networks.segmenter import Segmenter
from facialgan.recipes import learning_of
from facialgan.training.batches import split
from facialgan.training.distributed import Replicas
from facialgan.training.updates import AVERAGED, Objective, Updates

log = logging.getLogger(__name__)


class GanState:
    """The four networks, their optimisers, and the moving average that becomes the model."""

    def __init__(self, config: Config, domains: Sequence[str], segmenter: Segmenter | Parser, compute: Compute) -> None:
        self.recipe, self.compute = config.training, compute
        spec = learning_of(config.model.architecture)
        torch.manual_seed(config.seed)
        live = compute.place(Bundle(config.model, domains, scheme=segmenter.scheme))
        self.networks: dict[str, nn.Module] = {name: live.get_submodule(name) for name in AVERAGED}
        self.networks["discriminator"] = compute.place(spec.discriminator(config.model, len(domains)))
        self.optimisers = {name: self._adam(name) for name in self.networks}
        self.replicas = Replicas(self.networks)

        self.average = copy.deepcopy(live).eval().requires_grad_(False)
        self.averaged_pairs = tuple(self.average.parameters()), tuple(live.parameters())
        self.average.segmenter = segmenter = compute.place(segmenter).eval().requires_grad_(False)
        frozen = {name: compute.place(network) for name, network in spec.frozen(self.recipe).items()}
        frozen["segmenter"] = copy.copy(segmenter)  # its own view, so that the average's is never compiled
        self.objective: Objective = spec.objective(**self.networks, **frozen, recipe=self.recipe)

    def compile(self, batch: Any) -> bool:
        """Say whether it was wanted and worked. A trial iteration, which steps nothing, builds every graph."""
        if not self.recipe.wants_compiling(self.compute.device.type == "cuda"):
            return False
        idle = {name: torch.optim.SGD(network.parameters(), 0.0) for name, network in self.networks.items()}
        trial = Updates(split(batch, self.recipe.accumulate), idle, Replicas(self.networks, alone=True), self.compute)
        try:
            self.objective.compile()
            self.objective.iterate(trial, 0.0, warming_up=False)
        except RuntimeError as error:
            log.warning(
                "Training goes on uncompiled, since torch.compile fails here: %s", str(error).partition("\n")[0]
            )
            torch.compiler.set_stance("force_eager")
            for optimiser in idle.values():
                optimiser.zero_grad()
            return False
        return True

    def _adam(self, name: str) -> torch.optim.Adam:
        recipe = self.recipe
        rate = recipe.mapping_learning_rate if name == "mapping_network" else recipe.learning_rate
        parameters = self.networks[name].parameters()
        return torch.optim.Adam(parameters, rate, betas=(0.0, 0.99), weight_decay=recipe.weight_decay, fused=True)


def step(state: GanState, batch: Any, index: int, progress: float, warming_up: bool = False) -> dict[str, Tensor]:
    """The discriminator's updates, then the generator's, then the average. While `warming_up`, only the first."""
    for optimiser in state.optimisers.values():
        optimiser.param_groups[0]["lr"] = state.objective.pace(index, progress) * optimiser.defaults["lr"]
    updates = Updates(split(batch, state.recipe.accumulate), state.optimisers, state.replicas, state.compute)
    state.objective.iterate(updates, progress, warming_up)
    if not warming_up:
        with torch.no_grad():  # the average warms up, so that a short run is not mostly its initial weights
            torch._foreach_lerp_(*state.averaged_pairs, 1 - min(state.recipe.ema, (1 + index) / (10 + index)))
    return updates.log
