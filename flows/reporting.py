"""What a run shows while it goes: in the terminal, in MLflow and in the Prefect UI."""

import base64
import contextlib
import io
import logging
import re
import time
import traceback
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from PIL.Image import Image
from prefect import get_client, get_run_logger, runtime
from prefect.artifacts import create_image_artifact, create_progress_artifact, update_progress_artifact
from prefect.logging.handlers import APILogHandler

from facialgan.errors import FacialGANError
from facialgan.progress import Relay, TerminalTracker
from infra.mlflow.run import MlflowRun
from infra.services.outbox import Outbox

SECONDS_BETWEEN_UPDATES = 20  # `--watch` prints each one
SECONDS_TO_BE_SEEN = 11  # Prefect's page reads the state every 5 s, and only while that is Running, the log as often
THUMBNAIL = (1100, 1100)
PROGRESS = "progress"


class RunTracker(TerminalTracker):
    """Prefect lists a run's artifacts in random order. So that they never bury the summary, only the latest stay."""

    def __init__(self, run: MlflowRun) -> None:
        super().__init__()
        self.run = run
        self.prefect = Outbox("Prefect", worth_retrying=lambda _: False)  # all of it is in MLflow too
        self._artifacts: dict[str, Any] = {}
        self.seen: dict[str, float] = {}  # each piece of work that has reported, and when it is next shown

    def metrics(self, values: Mapping[str, float], step: int) -> None:
        self.run.metrics(values, step)

    def picture(self, name: str, image: Image, step: int) -> None:
        self.run.picture(name, image, step)
        small = image.convert("RGB")
        small.thumbnail(THUMBNAIL)
        small.save(buffer := io.BytesIO(), "JPEG", quality=85)
        url = f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
        self.prefect.put(lambda: self._show_picture(f"facialgan-{name}", url, step))

    def progress(self, name: str, done: int, total: int) -> None:
        super().progress(name, done, total)
        if done >= total or time.monotonic() >= self.seen.get(name, 0):
            self.seen[name] = time.monotonic() + SECONDS_BETWEEN_UPDATES
            self.prefect.put(lambda: self._show_progress(name, done, total))

    def finish(self) -> None:
        self.prefect.put(lambda: self._remove(PROGRESS))
        self.prefect.flush(60)

    def _show_picture(self, key: str, url: str, step: int) -> None:
        self._remove(key)
        self._artifacts[key] = create_image_artifact(url, key=key, description=f"Step {step}")

    def _remove(self, key: str) -> None:
        if key in self._artifacts:
            with get_client(sync_client=True) as client:
                client.delete_artifact(self._artifacts.pop(key))

    def _show_progress(self, name: str, done: int, total: int) -> None:
        percent, description = min(100 * done / max(total, 1), 100), f"{name}: {done:,} of {total:,}"
        if PROGRESS in self._artifacts:
            update_progress_artifact(self._artifacts[PROGRESS], percent, description)
        else:
            self._artifacts[PROGRESS] = create_progress_artifact(percent, description=description)


@contextlib.contextmanager
def messages_in_prefect() -> Iterator[None]:
    """Copy our messages into the flow run's log."""
    logger, run_logger = logging.getLogger("facialgan"), get_run_logger()
    logger.addHandler(handler := Relay(lambda level, text: run_logger.log(level, "%s", text)))
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, FacialGANError) else traceback.format_exc()
        if runtime.deployment.id:
            logger.error("Error: %s", cause)
            APILogHandler().flush()
            time.sleep(SECONDS_TO_BE_SEEN)
        else:  # the command that called the flow says it in the terminal
            run_logger.error("Error: %s", cause)
        raise
    finally:
        logger.removeHandler(handler)


def prefect_page() -> str:
    """Without the credentials that its address may carry."""
    page = urlsplit(str(runtime.flow_run.ui_url))
    return page._replace(netloc=page.netloc.rpartition("@")[2]).geturl()


def headline(result: Mapping[str, Any]) -> str:
    return f"{result['name']} version {result['version']} is {'' if result['promoted'] else 'not '}the champion."


def bullets(sentences: Iterable[str]) -> list[str]:
    """As Markdown, in which the names of users' files and domains stay text."""
    return ["- " + re.sub(r"[\\\[<*`]", r"\\\g<0>", sentence) for sentence in sentences]


def summary(result: Mapping[str, Any], url: str) -> str:
    """As Markdown."""
    lines = [
        f"## {headline(result)}",
        *bullets([*result["reasons"], *result["findings"]]),
        f"\n{result['steps']:,} steps. [Curves, pictures and the report in MLflow]({url})\n",
        "| Metric | Value |\n|---|---|",
        *(f"| `{name}` | {value:.4g} |" for name, value in result["metrics"].items()),
        *(f"| `{name}` | not measured: {reason} |" for name, reason in result["not_measured"].items()),
    ]
    return "\n".join(lines)
