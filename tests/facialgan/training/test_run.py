"""The GAN's loop in one process: resuming, damage, divergence, snapshots and fine-tuning."""

import json
import resource
import signal
from dataclasses import replace

import pytest
import torch

from facialgan.bundle import Bundle
from facialgan.training import gan, loop
from facialgan.training.checkpoint import Checkpoint, capture
from facialgan.training.loop import DivergedError
from facialgan.training.run import GanRun
from facialgan.training.tracking import Tracker
from facialgan.training.warm_start import warm_start
from tests.tiny import CPU, tiny_config, tiny_segmenter


class Interrupted(Exception):
    pass


class At(Tracker):
    """Calls `action` when training reaches `step`."""

    def __init__(self, step, action):
        self.step, self.action = step, action

    def progress(self, name, done, total):
        if done == self.step:
            self.action()


def interrupt():
    raise Interrupted


@pytest.fixture(autouse=True)
def a_tick_for_every_step(monkeypatch):
    monkeypatch.setattr(loop, "SECONDS_PER_TICK", 0)


@pytest.fixture
def start(drawn_dataset, tmp_path):
    def start(folder="run", tracker=Tracker(), start_from=None, preset="small", **training):  # noqa: B008
        config = tiny_config(preset, **{"checkpoint_minutes": 1e-9, "previews": 1} | training)
        return GanRun(config, drawn_dataset, tiny_segmenter(), str(tmp_path / folder), CPU, tracker, start_from)

    return start


def identical(a, b):
    torch.testing.assert_close(a, b, rtol=0, atol=0)


@pytest.mark.parametrize("preset", ["small", "paper"])
def test_a_resumed_run_ends_bit_for_bit_where_an_uninterrupted_one_does(start, preset):
    (whole := start("whole", preset=preset)).train()
    with pytest.raises(Interrupted):
        start(tracker=At(4, interrupt), preset=preset).train()
    (resumed := start(preset=preset)).train()
    assert resumed.resumed_from == 3
    identical(capture(resumed.state), capture(whole.state))
    assert [step for step, _ in resumed.history.curves["gan/images_per_second"]] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(start, tmp_path, damage):
    start(steps=3).train()
    _, last = sorted((tmp_path / "run").iterdir())
    last.write_bytes(damage(last.read_bytes()))
    (tmp_path / "run" / "partial").write_bytes(b"what a kill in mid-write leaves")
    assert start(steps=3).resumed_from == 2


def test_training_outlasts_a_disk_that_takes_no_more(start, tmp_path):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    class FullAtStepThree(Tracker):
        def progress(self, name, done, total):
            if done == 3:
                run.folder.wait()
                resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))

    run = start(tracker=FullAtStepThree(), steps=4)
    try:
        run.train()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert run.position.step == 4
    assert [file.name[:14] for file in sorted((tmp_path / "run").iterdir())] == ["step-000000001", "step-000000002"]


def test_a_loss_that_is_not_finite_stops_the_run_and_spares_the_checkpoints(start):
    run = start(tracker=At(3, lambda: run.state.objective.features.stages[0][0].bias.data.fill_(torch.nan)))
    with pytest.raises(DivergedError, match=r"step 4.*critic/real"):
        run.train()
    assert all(weights.isfinite().all() for weights in start().state.objective.generator.parameters())


def test_the_model_is_the_last_snapshot_within_noise_of_the_best_that_has_not_collapsed(start, tmp_path):
    verdicts = iter([(0, 0), (2, 0), (2.08, 0), (1, 1), (2.16, 0)])  # the first is the rehearsal at step 0
    seen = []

    def probe(bundle):
        seen.append({key: value.clone() for key, value in bundle.state_dict().items()})
        return dict(zip(("score", "collapsed"), next(verdicts), strict=True))

    (run := start(steps=4, previews=4)).train(probe)
    run.write_model(tmp_path / "model", {})
    assert json.loads((tmp_path / "model" / "training.json").read_text())["best_step"] == 2
    identical(Bundle.load(tmp_path / "model").state_dict(), seen[2])


def test_a_budget_ends_the_run_and_drives_the_schedules(monkeypatch):
    now, seen = [0.0], []
    monkeypatch.setattr(loop, "SECONDS_PER_TICK", 2)
    monkeypatch.setattr(loop, "time", type("Clock", (), {"monotonic": staticmethod(lambda: now[0])}))

    def step(index, progress):
        now[0] += 0.25
        seen.append(progress)
        return {"loss": torch.zeros(())}

    *_, end = loop.train(step, name="x", batch=1, steps=None, minutes=1, tracker=Tracker())
    assert (end.step, end.seconds, end.progress) == (240, 60, 1)
    assert seen == pytest.approx([index / 240 for index in range(240)])


@pytest.mark.parametrize("tick", [0, 1000])
def test_the_snapshots_fall_on_the_same_steps_however_the_clock_goes(start, monkeypatch, tick):
    monkeypatch.setattr(loop, "SECONDS_PER_TICK", tick)
    (run := start(steps=10, previews=3, checkpoint_minutes=5)).train(lambda model: {"score": 0.0})
    assert [step for step, _ in run.history.curves["probe/score"]] == [0, 4, 7, 10]


def test_a_slow_first_step_does_not_end_the_run(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(loop, "time", type("Clock", (), {"monotonic": staticmethod(lambda: now[0])}))

    def step(index, progress):
        now[0] += 1 if index else 40
        return {"loss": torch.zeros(())}

    *_, end = loop.train(step, name="x", batch=1, steps=None, minutes=1, tracker=Tracker())
    assert (end.step, end.seconds) == (21, 60)


def test_the_average_starts_from_the_live_weights_and_follows_them(start):
    run = start(steps=1)
    before = [weights.clone() for weights in run.state.averaged_pairs[1]]
    run.train()
    for average, live, old in zip(*run.state.averaged_pairs, before, strict=True):
        torch.testing.assert_close(average, 0.1 * old + 0.9 * live)


def fine_tuned(start, tmp_path, preset):
    """The tensors of a model of (female, male), and of a run that starts from it with (male, child, female)."""
    (run := start(steps=2, preset=preset)).train()
    run.write_model(tmp_path / "model", {})
    old = Checkpoint.load(tmp_path / "model" / "checkpoint.safetensors").tensors
    state = gan.GanState(replace(tiny_config(preset), seed=9), ("male", "child", "female"), tiny_segmenter(3), CPU)
    warm_start(state, tmp_path / "model")
    return old, capture(state)


def test_fine_tuning_carries_each_domain_by_name_with_its_optimiser(start, tmp_path):
    old, new = fine_tuned(start, tmp_path, "small")
    for kind in ("live", "adam_square"):
        identical(new[f"{kind}.discriminator.heads.1.unshared.2"], old[f"{kind}.discriminator.heads.1.unshared.0"])
        identical(new[f"{kind}.discriminator.heads.1.real"], old[f"{kind}.discriminator.heads.1.real"])
    identical(new["live.style_encoder.unshared.0"], old["average.style_encoder.unshared.1"])


def test_so_it_does_for_the_published_networks(start, tmp_path):
    old, new = fine_tuned(start, tmp_path, "paper")
    for kind in ("live", "adam_square"):
        identical(new[f"{kind}.discriminator.main.7.weight"][[2, 0]], old[f"{kind}.discriminator.main.7.weight"])
        identical(new[f"{kind}.discriminator.main.0.weight"], old[f"{kind}.discriminator.main.0.weight"])
    identical(new["live.style_encoder.unshared.2.weight"], old["average.style_encoder.unshared.0.weight"])
    identical(
        new["adam_square.mapping_network.unshared.0.0.bias"], old["adam_square.mapping_network.unshared.1.0.bias"]
    )


def test_a_model_without_a_checkpoint_waits_for_its_discriminator(start, tmp_path):
    Bundle(tiny_config().model, ("female", "male")).save(tmp_path / "model")
    (run := start(start_from=tmp_path / "model", steps=12)).train()
    assert [step for step, _ in run.history.curves["gan/critic/real"]][:2] == [1, 2]
    assert run.history.curves["gan/generator/pixels"][0][0] == 3
