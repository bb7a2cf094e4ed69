"""How a recipe's losses become steps of the optimisers, whatever the ranks, the pieces and the precision."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from facialgan.device import Compute
from facialgan.training.distributed import Replicas

AVERAGED = ("generator", "mapping_network", "style_encoder")


@dataclass
class Updates[Piece]:
    """Those of one iteration."""

    pieces: Sequence[Piece]
    optimisers: Mapping[str, torch.optim.Optimizer]
    replicas: Replicas
    compute: Compute
    log: dict[str, Tensor] = field(default_factory=dict)

    def share[Pass](self, forward: Callable[[Piece], Pass]) -> Pass | None:
        """A pass for several updates to use. None with accumulation, which is meant to save the memory of its graph."""
        with self.compute.autocast():
            return forward(self.pieces[0]) if len(self.pieces) == 1 else None

    def make(self, networks: Sequence[str], name: str, terms_of: Callable[[Piece], dict[str, Tensor]]) -> None:
        """Step these networks down the sum of the terms, which are logged under `name`."""
        for piece in self.pieces:
            with self.compute.autocast():
                terms = terms_of(piece)
            values = torch.stack(list(terms.values())) / len(self.pieces)
            self.replicas.backward(values.sum(), networks, share=piece is self.pieces[-1])
            for term, value in zip(terms, values.detach(), strict=True):
                self.log[f"{name}/{term}"] = self.log.get(f"{name}/{term}", 0) + value
        for network in networks:
            self.optimisers[network].step()
            self.optimisers[network].zero_grad()


class Objective:
    """What a recipe's updates minimise."""

    def iterate(self, updates: Updates, progress: float, warming_up: bool) -> None:
        """Make the updates of one iteration. While `warming_up`, only the discriminator's."""
        raise NotImplementedError

    def pace(self, index: int, progress: float) -> float:
        """The share of the learning rates to use."""
        return 1.0

    def compile(self) -> None:
        """Pass what can be compiled through torch.compile."""


@contextmanager
def frozen(*networks: nn.Module) -> Iterator[None]:
    """Around a pass whose weights get no gradient. A compiled pass would compute one, asked for or not."""
    for network in networks:
        network.requires_grad_(False)
    try:
        yield
    finally:
        for network in networks:
            network.requires_grad_(True)
