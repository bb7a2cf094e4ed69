"""A whole GAN training run, in this process or as one rank of several."""

import json
import logging
import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from facialgan.bundle import Bundle, describe
from facialgan.config import Config
from facialgan.data import lineage
from facialgan.data.manifest import Dataset
from facialgan.data.records import Records
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.networks.parser import Parser
from facialgan.networks.segmenter import Segmenter
from facialgan.recipes import defaults_of
from facialgan.training import CHECKPOINT, SUMMARY, gan
from facialgan.training.checkpoint import Checkpoint, CheckpointFolder, capture, restore, under
from facialgan.training.feed import feed
from facialgan.training.loop import Position, train
from facialgan.training.preview import preview
from facialgan.training.tracking import Tracker
from facialgan.training.warm_start import warm_start

WARM_UP_STEPS, WARM_UP_SHARE = 500, 0.1  # a new discriminator catches up with a trained G until the first of these
PROBE_NOISE = 0.05  # of the best score. Within that the later snapshot wins, since a probe sees few faces

Probe = Callable[[Bundle], Mapping[str, float]]  # gives `score`, lower for a better model, and `collapsed`

log = logging.getLogger(__name__)


@dataclass
class History:
    """What a run has seen so far. It travels in the checkpoints."""

    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    previews: int = 0
    best_step: int = 0
    best_rank: tuple[float, float] | None = None  # (collapsed, score)


def share_done(step: int, seconds: float, steps: int | None, minutes: float | None) -> float:
    return max(step / (steps or math.inf), seconds / (60 * (minutes or math.inf)))


class GanRun(Tracker):
    """Resumes from the newest sound checkpoint at `checkpoints`, whatever number of ranks wrote it.

    It stands between the loop and `tracker` to keep the curves.
    """

    def __init__(
        self,
        config: Config,
        dataset: Dataset,
        segmenter: Segmenter | Parser,
        checkpoints: str,
        compute: Compute,
        tracker: Tracker,
        start_from: Path | None = None,
        shorter: Path | None = None,
    ) -> None:
        """`shorter` is the folder of a finished run that differs only by a lower limit. This one goes on from it."""
        self.config, self.dataset, self.tracker = config, dataset, tracker
        compute.prepare_for_training()
        self.state = gan.GanState(config, dataset.domains, segmenter, compute)
        self.leader = self.state.replicas.rank == 0
        self.folder = CheckpointFolder(checkpoints, config.training.keep_checkpoints)
        self.held_out = FaceSet(dataset, "select")
        self.lineage = lineage.record(Records(dataset).index, describe(start_from)["provenance"] if start_from else {})
        self.needs_warm_up = start_from is not None and not (start_from / CHECKPOINT).exists()
        self.position, self.history, self.best = Position(), History(), dict[str, Tensor]()
        found = self.folder.latest(discard_damaged=True) if self.leader else None
        self.state.replicas.mean([0.0])  # the others look only once the leader has cleared away what is damaged
        if found := (found if self.leader else self.folder.latest()):
            restore(self.state, found.tensors)
            self.position, self.history = Position(**found.facts["position"]), History(**found.facts["history"])
            self.best = under("best.", found.tensors)
        elif shorter:
            self._continue(shorter)
        elif start_from:
            warm_start(self.state, start_from)
        self.resumed_from = self.position.step
        if self.resumed_from and self.leader:
            log.info("Training resumes from step %d.", self.resumed_from)

    def train(self, probe: Probe | None = None) -> None:
        """Only the leader needs the probe."""
        recipe, state = self.config.training, self.state
        regional = defaults_of(self.config.model.architecture).regional
        batches = feed(
            FaceSet(self.dataset, "train", merged=not (regional and "hair" in state.average.scheme.numbers)),
            self.config,
            state.compute.device,
            self.position.step,
            state.replicas.rank,
            state.replicas.world,
        )

        state.compile((first := next(batches))[0])  # before the clock starts
        all_batches = chain([first], batches)

        def step(index: int, progress: float) -> Mapping[str, Tensor]:
            batch, waited = next(all_batches)
            warming_up = self.needs_warm_up and index < WARM_UP_STEPS and progress < WARM_UP_SHARE
            return gan.step(state, batch, index, progress, warming_up) | {"data_wait_seconds": torch.tensor(waited)}

        if self.leader and not self.position.step:  # a rehearsal, so that what cannot work fails now and not in hours
            self._look(probe)
            self.folder.save(self._checkpoint(), 0)
        saved = self.position.seconds
        with ExitStack() as at_end:
            at_end.callback(batches.close)
            at_end.callback(self.folder.wait)
            for position in train(
                step,
                name="gan",
                batch=recipe.batch,
                steps=recipe.step_limit,
                minutes=recipe.minutes,
                tracker=self,
                replicas=state.replicas,
                start=self.position,
                stops=recipe.previews,
            ):
                self.position = position
                if saving := position.progress == 1 or position.seconds - saved >= 60 * recipe.checkpoint_minutes:
                    saved = position.seconds
                    state.replicas.require_agreement()
                if not self.leader:
                    continue
                if (due := int(position.progress * recipe.previews + 1e-9)) > self.history.previews:
                    self.history.previews = due
                    self._look(probe)
                if saving:
                    self.folder.save_later(self._checkpoint(), self.position.step)

    def write_model(self, out: Path, provenance: Mapping[str, Any]) -> None:
        """The best snapshot as a bundle; beside it, the last state for fine-tuning and a summary of the run."""
        out.mkdir(parents=True, exist_ok=True)
        facts = {"domains": self.dataset.domains, "position": asdict(self.position)}
        Checkpoint(capture(self.state), facts).save(out / CHECKPOINT)
        model = self.state.average
        model.load_state_dict(self.best)
        model.provenance = {
            "preset": self.config.preset,
            "config": asdict(self.config),
            "data": self.dataset.fingerprint,
            "step": self.history.best_step,
            **{f"loss_{name}": weights for name, weights in self.config.training.pretrained().items()},
            **self.lineage,
            **provenance,
        }
        model.save(out)
        summary = {
            "steps": self.position.step,
            "seconds": self.position.seconds,
            "best_step": self.history.best_step,
            "resumed_from": self.resumed_from,
            "precision": self.state.compute.precision,
            "curves": self.history.curves,
        }
        (out / SUMMARY).write_text(json.dumps(summary))

    def metrics(self, values: Mapping[str, float], step: int) -> None:
        for name, value in values.items():
            self.history.curves.setdefault(name, []).append((step, value))
        self.tracker.metrics(values, step)

    def progress(self, name: str, done: int, total: int) -> None:
        self.tracker.progress(name, done, total)

    def _continue(self, finished: Path) -> None:
        """Its best snapshot is left behind, since other judges may have ranked it."""
        last, limits = Checkpoint.load(finished / CHECKPOINT), self.config.training
        restore(self.state, last.tensors)
        step, seconds = (last.facts["position"][key] for key in ("step", "seconds"))
        self.position = Position(step, seconds, share_done(step, seconds, limits.step_limit, limits.minutes))
        curves = json.loads((finished / SUMMARY).read_bytes())["curves"]
        self.history = History(curves, int(self.position.progress * limits.previews))

    def _look(self, probe: Probe | None) -> None:
        """Draw the sample grid and score the average. Without a probe, the latest snapshot counts as the best."""
        step, model = self.position.step, self.state.average
        self.tracker.picture("samples", preview(model, self.held_out, self.state.compute), step)
        scores = probe(model) if probe else {}
        self.metrics({f"probe/{name}": value for name, value in scores.items()}, step)
        if not step:
            return
        if collapsed := scores.get("collapsed", 0):
            log.warning("At step %d the styles have collapsed: different ones give nearly the same face.", step)
        score = scores.get("score", 0.0)
        rank = (collapsed, score if math.isfinite(score) else math.inf)
        best_collapsed, best_score = self.history.best_rank or rank
        if rank <= (best_collapsed, best_score + PROBE_NOISE * abs(best_score)):
            self.history.best_step, self.history.best_rank = step, min(rank, (best_collapsed, best_score))
            self.best = {key: value.to("cpu", copy=True) for key, value in model.state_dict().items()}

    def _checkpoint(self) -> Checkpoint:
        tensors = capture(self.state) | {f"best.{key}": value for key, value in self.best.items()}
        facts = {"domains": self.dataset.domains, "position": asdict(self.position), "history": asdict(self.history)}
        return Checkpoint(tensors, facts)
