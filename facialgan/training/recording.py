"""An iteration as a CUDA graph. Python launches its thousands of kernels more slowly than a GPU runs them."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from facialgan.training.batches import over


class Recording:
    """Making one runs nothing. What varies between steps must be a tensor: the batch, the progress, the rates."""

    def __init__(
        self,
        iterate: Callable[[Any, Tensor], dict[str, Tensor]],
        batch: Any,
        optimisers: Iterable[torch.optim.Optimizer],
        device: torch.device,
    ) -> None:
        for optimiser in optimisers:
            group = optimiser.param_groups[0]
            group.update(capturable=True, lr=torch.full((), group["lr"], device=device))
        self._batch, self._progress = over(Tensor.clone, batch), torch.zeros((), device=device)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):  # another thread pins the batches
            terms = iterate(self._batch, self._progress)
            self._names, self._values = list(terms), torch.stack(list(terms.values()))

    def __call__(self, batch: Any, progress: float) -> dict[str, Tensor]:
        over(Tensor.copy_, self._batch, batch)
        self._progress.fill_(progress)
        self._graph.replay()
        return dict(zip(self._names, self._values.clone(), strict=True))
