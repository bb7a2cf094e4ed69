"""Measures the bytes that two ranks send each other per training step: `python -m flows.bench.traffic full`.

They take real steps on noise, in a network namespace of their own, whose loopback counter sees nothing else.
"""

import json
import os
import sys
import tempfile
from dataclasses import replace

import psutil
import torch
import torch.distributed as dist

from facialgan.config.presets import preset_config
from facialgan.device import Compute
from facialgan.networks.segmenter import Segmenter
from facialgan.training import gan
from facialgan.training.batches import make_batch
from flows.bench.rehearsal.hosts import ip, run_isolated
from flows.bench.train import noise_pairing

RANKS = 2


def measure(rank: int, preset: str, folder: str) -> None:
    """One face per rank: gradients have the same size for any batch."""
    dist.init_process_group("gloo", f"file://{folder}/group", world_size=RANKS, rank=rank)
    config = preset_config(preset)
    config = replace(config, training=replace(config.training, batch=RANKS))
    compute, size = Compute.choose(device="cpu"), config.model.size
    state = gan.GanState(config, "ab", Segmenter(size, config.model.segmenter_width, 2), compute)

    def sent() -> int:
        dist.barrier()
        count = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        dist.barrier()
        return count

    before = sent()
    gan.step(state, make_batch(noise_pairing(1, size, rank), config, 0, rank, compute.device), 0, 0.0)
    each = (sent() - before) // RANKS
    if rank == 0:
        weights = {name: sum(p.numel() for p in network.parameters()) for name, network in state.networks.items()}
        print(json.dumps({"preset": preset, "bytes_per_rank_and_step": each, "parameters": weights}))
    dist.destroy_process_group()


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit(run_isolated("flows.bench.traffic", sys.argv[1]))
    ip("link set lo up")
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as scratch:
        torch.multiprocessing.start_processes(measure, (sys.argv[1], scratch), RANKS, start_method="fork")
