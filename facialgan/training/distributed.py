"""What several ranks need of each other. With one process, all of it does nothing."""

from collections.abc import Iterable, Mapping
from typing import cast

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from facialgan.errors import FacialGANError

FEWEST_RANKS = 2  # one rank has nothing to share, and DDP would only cost it a copy of each gradient


class _Owner(nn.Module):
    """Holds a network's parameters for DDP, and passes a loss through."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, loss: Tensor) -> Tensor:
        return loss


class Replicas:
    """Averages gradients over the ranks with one torch DDP wrapper per network.

    DDP reduces during the first backward pass after its wrapper's forward. Passing only the loss through the wrappers
    leaves a step free to call the bare networks as often as it likes, and to share a pass between two updates.
    """

    def __init__(self, networks: Mapping[str, nn.Module], alone: bool = False) -> None:
        joined = not alone and dist.is_initialized() and dist.get_world_size() >= FEWEST_RANKS
        self.rank, self.world = (dist.get_rank(), dist.get_world_size()) if joined else (0, 1)
        self._networks = networks
        self._wrappers: dict[str, nn.Module] = {}
        if joined:
            on_host = dist.get_backend() == "gloo"  # each gloo group has a thread that polls
            self._host_group = cast(dist.ProcessGroup, dist.group.WORLD if on_host else dist.new_group(backend="gloo"))
            self._wrappers = {name: DistributedDataParallel(_Owner(net)) for name, net in networks.items()}

    def backward(self, loss: Tensor, names: Iterable[str], share: bool = True) -> None:
        """Add to the gradients of the named networks, and of no other. Each of their parameters must get one.

        With `share`, all that has been added so far is averaged over the ranks.
        """
        parameters: list[Tensor] = []
        for name in names:
            parameters += self._networks[name].parameters()
            if share and self._wrappers:
                loss = self._wrappers[name](loss)
        loss.backward(inputs=parameters)

    def mean(self, values: list[float]) -> list[float]:
        """Every rank gets the same answer, so it is safe to branch on."""
        if not self._wrappers:
            return values
        total = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(total, group=self._host_group)
        return (total / self.world).tolist()

    def require_agreement(self) -> None:
        """Replicas that have drifted apart would go on training, each its own model. Every rank raises, or none."""
        for name in self._wrappers:
            sums = torch.stack(
                [weights.detach().sum(dtype=torch.float64) for weights in self._networks[name].parameters()]
            )
            extremes = torch.stack([sums, -sums]).cpu()
            dist.all_reduce(extremes, dist.ReduceOp.MAX, self._host_group)
            if not torch.allclose(extremes[0], -extremes[1], rtol=1e-9, atol=1e-9, equal_nan=True):
                raise FacialGANError(f"The workers' copies of the {name} differ. The last checkpoint is sound.")
