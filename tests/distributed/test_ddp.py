"""Two gloo ranks, and accumulation, against one process on the joined batch."""

import os
import sys

import pytest
import torch
import torch.distributed as dist
from torch.optim.optimizer import register_optimizer_step_pre_hook

from facialgan.data.shards import FaceSet
from facialgan.data.stream import Stream
from facialgan.errors import FacialGANError
from facialgan.training import gan
from facialgan.training.batches import make_batch, over
from facialgan.training.checkpoint import capture
from facialgan.training.loop import DivergedError, train
from facialgan.training.run import GanRun
from facialgan.training.tracking import Tracker
from tests.tiny import CPU, tiny_config, tiny_segmenter

CASES = [("paper", 1), ("small", 1), ("small", 2)]  # preset, pieces


def in_float64(tensor):
    return tensor.double() if tensor.is_floating_point() else tensor


def gradients(dataset, preset, accumulate):
    """Of every update of three iterations. In float64, where rounding flips no ReLU, and at a negligible rate."""
    config = tiny_config(preset, accumulate=accumulate, learning_rate=1e-20, mapping_learning_rate=1e-20)
    torch.set_default_dtype(torch.float64)
    state, found = gan.GanState(config, dataset.domains, tiny_segmenter(), CPU), []
    torch.set_default_dtype(torch.float32)
    rank, world = state.replicas.rank, state.replicas.world
    stream = Stream(FaceSet(dataset, "train"), 0, 4, rank, world)

    def record(optimiser, *_):
        found.append(torch.cat([weights.grad.flatten() for weights in optimiser.param_groups[0]["params"]]))

    with register_optimizer_step_pre_hook(record):
        for index in range(3):
            batch = make_batch(stream.pairing(index), config, index, rank * 4 // world, CPU.device)
            gan.step(state, over(in_float64, batch), index, 0.0)
    return found


def rank_main(rank, dataset, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{folder}/group", rank=rank, world_size=2)
    results = {case: gradients(dataset, *case) for case in CASES}

    run = GanRun(tiny_config(), dataset, tiny_segmenter(), f"{folder}/checkpoints", CPU, Tracker())
    run.train()
    results["weights"] = {key: value for key, value in capture(run.state).items() if "segmenter" not in key}

    def only_rank_one_diverges(index, progress):
        return {"loss": torch.tensor(torch.nan if rank else 0.0)}

    try:
        list(
            train(
                only_rank_one_diverges,
                name="x",
                batch=1,
                steps=5,
                minutes=None,
                tracker=Tracker(),
                replicas=run.state.replicas,
            )
        )
    except DivergedError:
        results["stopped"] = True
    results["weights"] = {key: tensor.clone() for key, tensor in results["weights"].items()}
    next(run.state.networks["generator"].parameters()).data[0, 0, 0, 0] += rank * 1e-4
    try:
        run.state.replicas.require_agreement()
    except FacialGANError as error:
        results["drift"] = str(error)
    torch.save(results, f"{folder}/{rank}.pt")
    dist.destroy_process_group()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ranks")


@pytest.fixture(scope="module")
def ranks(drawn_dataset, folder):
    torch.multiprocessing.spawn(rank_main, (drawn_dataset, str(folder)), nprocs=2)
    return [torch.load(folder / f"{rank}.pt") for rank in range(2)]


def assert_same_gradients(found, expected):
    assert len(found) == len(expected) >= 10
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() < 1e-5 * theirs.norm()


@pytest.mark.parametrize("case", CASES)
def test_two_ranks_have_the_gradients_of_one_process_on_the_joined_batch(ranks, drawn_dataset, case):
    for rank in ranks:
        assert_same_gradients(rank[case], gradients(drawn_dataset, case[0], 1))


def test_accumulated_pieces_have_the_gradients_of_the_whole_batch(drawn_dataset):
    assert_same_gradients(gradients(drawn_dataset, "paper", 4), gradients(drawn_dataset, "paper", 1))


def test_the_replicas_stay_identical(ranks):
    torch.testing.assert_close(ranks[0]["weights"], ranks[1]["weights"], rtol=0, atol=0)


def test_replicas_that_differ_in_one_weight_stop_both(ranks):
    assert all("copies of the generator differ" in rank["drift"] for rank in ranks)


def test_divergence_on_one_rank_stops_both(ranks):
    assert [rank.get("stopped") for rank in ranks] == [True, True]


def test_one_process_resumes_what_two_ranks_began(ranks, drawn_dataset, folder):
    run = GanRun(tiny_config(), drawn_dataset, tiny_segmenter(), f"{folder}/checkpoints", CPU, Tracker())
    found = capture(run.state)
    torch.testing.assert_close({key: found[key] for key in ranks[1]["weights"]}, ranks[1]["weights"], rtol=0, atol=0)
    assert run.resumed_from == 6
