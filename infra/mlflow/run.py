"""One MLflow run per pipeline run."""

import json
import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import mlflow
from filelock import FileLock
from mlflow import MlflowClient, MlflowException, entities
from mlflow.entities import Metric, Param
from PIL.Image import Image

from facialgan.data.manifest import Dataset
from facialgan.errors import FacialGANError
from facialgan.training.tracking import Tracker
from infra.mlflow.relocation import relocate
from infra.processes import is_gone, this_process
from infra.services.outbox import Outbox
from infra.services.servers import HOST, MLFLOW_PORT, Running
from infra.settings import Settings

EXPERIMENT = "facialgan"
KIND = {"mlflow.experimentKind": "custom_model_development"}  # or the UI opens on its views for language models
FLUSH_SECONDS = 600
NOTE_LENGTH = 3000  # so that two paragraphs and a link are within MLflow's limit for a tag


def connect(settings: Settings) -> MlflowClient:
    """Point MLflow at the user's server or at the embedded database, which this creates at first use."""
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    logging.getLogger("mlflow.store.db").setLevel(logging.CRITICAL)  # it logs the traceback of what it then raises
    logging.getLogger("alembic").setLevel(logging.ERROR)
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "4")  # half a minute; the default waits for four
    mlflow.set_tracking_uri(settings.mlflow_uri or settings.embedded_mlflow_uri)
    if not settings.mlflow_uri:  # MLflow has just set this, and it would pass for the user's choice
        os.environ.pop("MLFLOW_TRACKING_URI", None)
    (settings.home / "mlflow").mkdir(parents=True, exist_ok=True)
    embedded = settings.mlflow_uri in (None, settings.embedded_mlflow_uri)
    try:
        with FileLock(settings.home / "mlflow" / "setup.lock"):
            client = MlflowClient()
            if (experiment := client.get_experiment_by_name(EXPERIMENT)) is None:
                client.create_experiment(EXPERIMENT, settings.embedded_artifacts if embedded else None, KIND)
            elif embedded and experiment.artifact_location != settings.embedded_artifacts:  # the home has moved
                relocate(settings.embedded_mlflow_database, experiment.artifact_location, settings.embedded_artifacts)
    except MlflowException as error:
        if not settings.mlflow_uri:
            raise
        raise FacialGANError(
            f"MLflow at MLFLOW_TRACKING_URI ({_public(settings.mlflow_uri)}) cannot be used: {error.error_code}. "
            "Start it, or unset the variable to use the embedded one."
        ) from None
    return client


def close_abandoned_runs(client: MlflowClient) -> list[Mapping[str, str]]:
    """Mark as killed the runs whose process died without a word, and return their tags."""
    running = client.search_runs([_experiment_id(client)], "attributes.status = 'RUNNING'")
    abandoned = [run for run in running if "process" in run.data.tags and is_gone(run.data.tags["process"])]
    for run in abandoned:
        client.set_terminated(run.info.run_id, "KILLED")
    return [run.data.tags for run in abandoned]


class MlflowRun(Tracker):
    """Records wait in memory while the server is away."""

    def __init__(self, client: MlflowClient, run_id: str, url: str) -> None:
        self.client, self.id, self.url = client, run_id, url
        self._outbox = Outbox("MLflow", worth_retrying=_is_an_outage)
        self._description = ""

    def metrics(self, values: Mapping[str, float], step: int) -> None:
        self.curves({name: [(step, value)] for name, value in values.items()})

    def curves(self, curves: Mapping[str, Any]) -> None:
        now = int(time.time() * 1000)
        points = [Metric(name, value, now, step) for name, curve in curves.items() for step, value in curve]
        self._outbox.put(partial(self.client.log_batch, self.id, points))

    def picture(self, name: str, image: Image, step: int) -> None:
        self._outbox.put(partial(self.client.log_image, self.id, image, f"{name}/step-{step:07}.png"))

    def params(self, values: Mapping[str, Any]) -> None:
        self._outbox.put(partial(self.client.log_batch, self.id, params=list(_flatten(values))))

    def folder(self, folder: Path, name: str) -> None:
        self._outbox.put(partial(self.client.log_artifacts, self.id, str(folder), name))

    def document(self, values: dict[str, Any], name: str) -> None:
        self._outbox.put(partial(self.client.log_dict, self.id, values, name))

    def dataset(self, name: str, dataset: Dataset) -> None:
        """The name is for people; the digest is the fingerprint of the faces."""
        source, profile = json.dumps({"uri": dataset.location}), json.dumps({"size": dataset.size, **dataset.counts})
        kind = urlsplit(dataset.location).scheme or "local"
        entity = entities.Dataset(name, dataset.fingerprint, kind, source, profile=profile)
        used = entities.DatasetInput(entity, [entities.InputTag("mlflow.data.context", "training")])
        self._outbox.put(partial(self.client.log_inputs, self.id, [used]))

    def describe(self, text: str) -> None:
        """Put a paragraph of Markdown first in the run's description."""
        self._description = f"{text[:NOTE_LENGTH]}\n\n{self._description}".strip()
        self._outbox.put(partial(self.client.set_tag, self.id, "mlflow.note.content", self._description))

    def flush(self, seconds: float = FLUSH_SECONDS) -> bool:
        """Wait until everything is stored, and say whether it was."""
        return self._outbox.flush(seconds)


def _is_an_outage(error: Exception) -> bool:
    """As opposed to a record that the server refuses, or that cannot be sent at all."""
    return isinstance(error, MlflowException) and error.get_http_status_code() >= 429


@contextmanager
def start_run(client: MlflowClient, settings: Settings, name: str, tags: Mapping[str, str]) -> Iterator[MlflowRun]:
    experiment = _experiment_id(client)
    run_id = client.create_run(experiment, run_name=name, tags={**tags, "process": this_process()}).info.run_id
    page = f"experiments/{experiment}/runs/{run_id}?workflowType=machine_learning"  # or it opens as a language model's
    run = MlflowRun(client, run_id, f"{_ui(settings)}/#/{page}")
    try:
        yield run
    except BaseException as error:
        if isinstance(error, Exception):
            run.describe(f"It failed: {error}")
        run.flush(5)
        client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
        raise
    run.flush()
    client.set_terminated(run_id)


def _experiment_id(client: MlflowClient) -> str:
    experiment = client.get_experiment_by_name(EXPERIMENT)
    if experiment is None or experiment.lifecycle_stage != "active":
        raise FacialGANError(f"The MLflow experiment {EXPERIMENT!r} was deleted. Restore it, or run `mlflow gc`.")
    return experiment.experiment_id


def _ui(settings: Settings) -> str:
    if settings.mlflow_uri and settings.mlflow_uri.startswith("http"):
        return _public(settings.mlflow_uri)
    running = Running.find(settings)
    return (running and running.mlflow_url) or f"http://{HOST}:{MLFLOW_PORT}"


def _public(uri: str) -> str:
    """Without the credentials that it may carry."""
    parts = urlsplit(uri)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[Param]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield Param(f"{prefix}{key}", str(value))
