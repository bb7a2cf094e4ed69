"""The stages of the pipeline as plain functions. Each reuses its finished output while its inputs are unchanged."""

import logging
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from data_prep import prepare, source_stamp
from data_prep.drawn import write_drawn_faces
from evaluation.judges.arcface import DEFAULT_ARCFACE
from evaluation.judges.trained import faces_learned
from evaluation.report import DATA
from evaluation.report.page import write_page
from evaluation.stages import held_out
from evaluation.verdict import Scored, Verdict
from facialgan.bundle import DESCRIPTION, WEIGHTS, Bundle, describe
from facialgan.checksums import fingerprint, sha256_of
from facialgan.config import Config
from facialgan.config.model import ModelConfig
from facialgan.config.retouching import LEAST_SIZE
from facialgan.config.training import TrainingConfig
from facialgan.data.manifest import Dataset
from facialgan.editing.detection import DEFAULT_DETECTOR
from facialgan.errors import InputError
from facialgan.storage import fetch, is_remote
from facialgan.training import CHECKPOINT, SUMMARY
from facialgan.training.checkpoint import CheckpointFolder
from facialgan.training.retouching import equip
from facialgan.training.tracking import Tracker
from flows import jobs
from flows.cache import CHECKSUMS, cached, publishing
from flows.continuing import shorter_run, unlimited
from flows.keeping import earlier_judges
from flows.models import LABELLER, open_registry, resolve_model
from flows.naming import chosen, output_checksum, pretrained_checksum, stage_name
from infra.locks import locked
from infra.ray.launcher import available_resources, launch
from infra.settings import Settings

DRAWN_FACES = 1000

log = logging.getLogger("facialgan")


@dataclass
class _NeedsLabelling(Exception):
    model: Path


@dataclass(frozen=True)
class Stages:
    config: Config
    settings: Settings
    tracker: Tracker
    apart: bool = False  # every job runs in a worker, so that this process holds no CUDA context

    def draw(self) -> str:
        """The demo's faces, as a source for `shard`."""
        size = self.config.model.size

        def make(location: str) -> None:
            with publishing(location) as folder:
                write_drawn_faces(folder / "faces", DRAWN_FACES, size, merged=False)

        name = stage_name(["data_prep.drawn"], [DRAWN_FACES, size])
        return cached("drawn", name, replace(self.settings, storage=str(self.settings.cache)), make) + "/faces"

    def source_name(self, source: str) -> str:
        """Changes with the source's files, and with how they are read."""
        data = self.config.data
        beside = [path for path in (data.masks, data.table) if path and (is_remote(path) or fetch(path).exists())]
        return stage_name(["data_prep"], [data, self.config.model.size], map(source_stamp, [source, *beside]))

    def shard(self, source: str, labeller: Path | None = None) -> Dataset:
        """`labeller`, or else the champion, segments photos that come without masks. Only then is it an input."""

        def needs_labelling() -> Path:
            raise _NeedsLabelling(labeller or resolve_model(LABELLER, self.settings))

        try:
            dataset = self._sharded(source, name := self.source_name(source), needs_labelling)
        except _NeedsLabelling as need:
            detector = pretrained_checksum(self.settings.detector or DEFAULT_DETECTOR)
            dataset = self._sharded(source, fingerprint(name, _weights(need.model), detector), need.model)
        if not self.settings.ray_address or is_remote(dataset.location) or not is_remote(self.settings.storage):
            return dataset
        return Dataset.open(self._uploaded(Path(dataset.location), dataset.fingerprint))  # a local shard directory

    def close_ups(self, source: str | None, labeller: Path | None = None) -> Dataset | None:
        """The faces again, at the size of the parser and the painters. None if the model is to have none of those."""
        if not (size := self.config.retouching.size):
            return None
        with suppress(InputError):  # unless the source is shards, which are never enlarged
            size = min(size, Dataset.open(source).size) if source else size
        if size < LEAST_SIZE:
            log.warning("The shards are of %d px, too small to train the parser and the painters on.", size)
            return None
        larger = replace(self, config=replace(self.config, model=replace(self.config.model, size=size)))
        return larger.shard(source or larger.draw(), labeller)

    def parser(self, close_ups: Dataset, start: Path | None = None) -> str:
        own = self.config.retouching
        return self._retouching("parser", [own.parser_width, own.parser], close_ups, start)

    def painters(self, close_ups: Dataset, start: Path | None = None) -> str:
        own = self.config.retouching
        return self._retouching("painters", [own.painter_width, own.teeth, own.folds, own.glasses], close_ups, start)

    def equipped(self, model: Path, parser: str, painters: str, close_ups: Dataset) -> Path:
        """The GAN's model with the parser and the painters. The painters join only here, so never retrain it."""

        def make(location: str) -> None:
            bundle, weights = Bundle.load(model), [load_file(fetch(one) / jobs.WEIGHTS) for one in (parser, painters)]
            equip(bundle, weights[0], weights[1], close_ups, self.config.retouching)
            bundle.provenance |= {"equipped_from": _weights(model)}
            with publishing(location) as folder:
                bundle.save(folder)
                for file in (CHECKPOINT, SUMMARY):
                    shutil.copy(model / file, folder)

        name = stage_name(["facialgan.training.retouching"], [], map(output_checksum, (str(model), parser, painters)))
        return fetch(cached("models", name, self.settings, make))

    def segmenter(self, dataset: Dataset, start: Path | None = None) -> str:
        config = self.config
        read = [config.model.segmenter_width, config.segmenter, config.seed, config.training.precision]
        name = stage_name(["flows.jobs.segmenter"], read, [dataset.fingerprint, _weights(start)])
        return cached("segmenters", name, self.settings, partial(self._run, "segmenter", dataset, self._input(start)))

    def judges(self, dataset: Dataset, model: Path | None = None, inherit: bool = False) -> str:
        """If it may `inherit`, small data gets those that are kept with `model`, or else with the champion."""
        own, precision = self.config.evaluation.judges, self.config.evaluation.precision
        earlier = None
        if inherit and dataset.splits["train"] < own.least_faces:
            earlier = earlier_judges(open_registry(self.config.registered_as, self.settings), model, self.settings)
            earlier = earlier if earlier and faces_learned(fetch(earlier)) > dataset.splits["train"] else None
        inputs = [dataset.fingerprint, pretrained_checksum(own.classifier_start), earlier and output_checksum(earlier)]
        name = stage_name(["flows.jobs.judges"], [own, precision], inputs)
        make = partial(self._run, "judges", dataset, {"earlier": earlier} if earlier else {})
        return cached("judges", name, self.settings, make)

    def gan(
        self,
        dataset: Dataset,
        segmenter: str,
        judges: str,
        workers: int,
        start: Path | None = None,
        afresh: bool = False,
        close_ups: Dataset | None = None,
    ) -> Path:
        """The model's folder. The number of workers has no part in its name.

        Runs that differ only in their length are of one line, and unless `afresh` a longer one continues a shorter.
        With `close_ups`, the segmenter is the parser that was trained on them.
        """
        config, code = self.config, ["flows.jobs.gan", _recipe(self.config.model)]
        inputs = [dataset.fingerprint, _weights(start), _state(start)]
        inputs += map(pretrained_checksum, config.training.pretrained().values())
        line = stage_name(code, [config.seed, config.model, unlimited(_training(config))], inputs)
        inputs += [*map(output_checksum, (segmenter, judges)), *self._recognisers()]
        name = f"{line}-{stage_name(code, _gan_settings(config), inputs)}"
        checkpoints = f"{self.settings.storage}/checkpoints/{name}"

        def make(location: str) -> None:
            inputs = {"segmenter": segmenter, "judges": judges, "checkpoints": checkpoints, **self._input(start)}
            inputs |= {"close_ups": close_ups.location} if close_ups else {}
            if not afresh and (shorter := shorter_run(f"{self.settings.storage}/models", line, config.training)):
                inputs["shorter"] = shorter
            self._run("gan", dataset, inputs, location, workers)
            CheckpointFolder(checkpoints, keep=0).clear()  # the last state is now beside the model

        return fetch(cached("models", name, self.settings, make))

    def evaluate(self, model: Path, dataset: Dataset, judges: str, rival: Path | None = None) -> Path:
        """The folder of the scores and figures, on faces that neither model has seen."""
        inputs = [dataset.fingerprint, _weights(model), output_checksum(judges), *self._recognisers()]
        inputs += [*map(pretrained_checksum, self.config.evaluation.pretrained())]
        inputs.append(fingerprint(held_out(dataset, model, rival).rows.tolist()))
        code = ["flows.jobs.evaluate", _recipe(ModelConfig(**describe(model)["model"]))]
        models = self._input(model, "model") | self._input(rival, "rival")
        make = partial(self._run, "evaluate", dataset, {"judges": judges, **models})
        return fetch(cached("reports", stage_name(code, [self.config.evaluation], inputs), self.settings, make))

    def side_by_side(self, model: Path, rival: Path, dataset: Dataset, judges: str) -> Scored:
        return Scored(self.evaluate(model, dataset, judges, rival), self.evaluate(rival, dataset, judges, model))

    def report(self, verdict: Verdict) -> Path:
        """A folder of the page, with the model's scores and figures."""
        rules, sets = self.config.promotion, [verdict.scored, *verdict.regressions.values()]

        def make(location: str) -> None:
            with publishing(location) as folder:
                for file in (verdict.scored.own / DATA, *verdict.scored.own.glob("*.png")):
                    shutil.copy(file, folder)
                write_page(verdict, rules, folder)

        said = [
            asdict(verdict.decision),
            verdict.name,
            verdict.rival,
            verdict.given,
            verdict.binding,
            *verdict.regressions,
        ]
        inputs = [output_checksum(str(folder)) for scored in sets for folder in scored.folders]
        name = stage_name(["evaluation.report.page"], [rules], [*said, *inputs])
        return fetch(cached("reports", name, self.settings, make))

    def _retouching(self, work: str, read: list[Any], close_ups: Dataset, start: Path | None) -> str:
        inputs = [close_ups.fingerprint, pretrained_checksum(self.config.retouching.trunk), _weights(start)]
        name = stage_name([f"flows.jobs.{work}"], [*read, self.config.seed, self.config.training.precision], inputs)
        return cached("retouching", name, self.settings, partial(self._run, work, close_ups, self._input(start)))

    def _sharded(self, source: str, name: str, model: Path | Callable[[], Path]) -> Dataset:
        out, size, detector = f"{self.settings.storage}/shards/{name}", self.config.model.size, self.settings.detector
        with locked(f"shards-{name}", self.settings):
            with suppress(InputError):  # there are none yet, or they are damaged
                dataset = prepare(Dataset.open(out).location, out, size)
                log.info("Reusing %s.", out)
                return dataset
            return prepare(source, out, size, self.config.data, detector=detector, model=model, tracker=self.tracker)

    def _recognisers(self) -> list[str | None]:
        if self.config.evaluation.judges.train_embedder or not self.config.evaluation.metrics.identity:
            return []
        names = self.settings.arcface or DEFAULT_ARCFACE, self.settings.detector or DEFAULT_DETECTOR
        return [*map(pretrained_checksum, names)]

    def _run(self, work: str, dataset: Dataset, inputs: dict[str, str], out: str, workers: int | None = None) -> None:
        """By default it is a job for one device: on the cluster if there is one."""
        settings = self.settings
        job = asdict(jobs.Job(work, self.config, dataset.location, out, inputs, settings.arcface, settings.detector))
        if workers := int(self.apart or bool(settings.ray_address)) if workers is None else workers:
            place: dict[str, Any] = {
                "workers": workers,
                "resources": available_resources(settings),
                "settings": settings,
            }
            launch("flows.jobs:run", job, name=f"{work} stage", tracker=self.tracker, **place)
        else:
            jobs.run(job, None, self.tracker)

    def _input(self, model: Path | None, role: str = "start") -> dict[str, str]:
        """A model for a job. A cluster's nodes can read it only from storage."""
        if model and self.settings.ray_address:
            files = [model / name for name in (WEIGHTS, DESCRIPTION, CHECKPOINT, SUMMARY)]
            return {role: self._uploaded(model, fingerprint(_weights(model), _state(model)), files)}
        return {role: str(model.absolute())} if model else {}

    def _uploaded(self, folder: Path, name: str, only: list[Path] | None = None) -> str:
        def unwanted(parent: str, names: list[str]) -> list[str]:
            return [name for name in names if name == CHECKSUMS or (only and Path(parent, name) not in only)]

        def make(location: str) -> None:
            with publishing(location) as copy:
                shutil.copytree(folder, copy, ignore=unwanted, dirs_exist_ok=True)

        return cached("inputs", name, self.settings, make)


def recipe_fingerprint(config: Config) -> str:
    """All that a user can choose and that can change the trained model or its verdict."""
    own = [config.data, config.segmenter, asdict(config.retouching), config.evaluation, config.promotion]
    return fingerprint(*map(chosen, [*own, *_gan_settings(config)]))


def _gan_settings(config: Config) -> list[Any]:
    """The probe's count too, since it chooses the snapshot."""
    probe = config.evaluation
    return [config.seed, config.model, _training(config), probe.probe_sources, probe.seed, probe.precision]


def _training(config: Config) -> TrainingConfig:
    """Without what cannot change the result."""
    return replace(config.training, accumulate=1, checkpoint_minutes=1, keep_checkpoints=1, compile=None)


def _recipe(model: ModelConfig) -> str:
    return f"facialgan.recipes.{model.architecture}.spec"


def _weights(model: Path | None) -> str | None:
    return describe(model)["sha256"] if model else None


def _state(model: Path | None) -> str | None:
    return sha256_of(model / CHECKPOINT) if model and (model / CHECKPOINT).exists() else None
