"""Drawing batches ahead of the steps that need them."""

import sys
from collections.abc import Callable, Generator
from typing import Any

import cv2
import torch
from threadpoolctl import threadpool_limits
from torch.utils import data

from facialgan.errors import FacialGANError

# The most processes that work ahead. A thread would take the interpreter from the one that launches a GPU's kernels;
# and on a CPU, whatever runs beside the step costs it at least as much as waiting does.
LOADERS = {"cuda": 12, "cpu": 0}


class _Draws(data.Dataset[Any]):
    def __init__(self, draw: Callable[[int], Any]) -> None:
        self.draw = draw

    def __getitem__(self, step: int) -> Any:
        try:
            return self.draw(step)
        except FacialGANError as error:  # raised in a loader, it would arrive with a traceback in its message
            return error


def ahead(draw: Callable[[int], Any], device: torch.device, start: int = 0) -> Generator[Any]:
    """What `draw` gives for each step from `start` on: tuples of tensors on the host. Closing it ends the loaders."""
    loaders = min(LOADERS[device.type], max(torch.get_num_threads() - 1, 2))
    for drawn in data.DataLoader(
        _Draws(draw),
        batch_size=None,
        sampler=range(start, sys.maxsize),
        num_workers=loaders,
        prefetch_factor=1 if loaders else None,
        multiprocessing_context="fork" if loaders else None,  # any other would run a user's script again
        worker_init_fn=_keep_to_one_core,
        pin_memory=device.type == "cuda",
        generator=torch.Generator(),  # or it would draw from the global one
    ):
        if isinstance(drawn, Exception):
            raise drawn
        yield drawn


def _keep_to_one_core(_loader: int) -> None:
    threadpool_limits(1)
    cv2.setNumThreads(0)
