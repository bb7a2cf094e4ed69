"""How a job on another process reports: as JSON events, which the flow's process replays on its own trackers.

So workers need neither a route nor a password to MLflow and Prefect.
"""

import base64
import io
import logging
from collections.abc import Callable, Mapping
from typing import Any

from PIL import Image

from facialgan.training.tracking import Tracker

Event = list[Any]  # its kind, then its arguments

log = logging.getLogger("facialgan")


class EventTracker(Tracker):
    def __init__(self, send: Callable[[Event], object]) -> None:
        self.send = send

    def metrics(self, values: Mapping[str, float], step: int) -> None:
        self.send(["metrics", dict(values), step])

    def picture(self, name: str, image: Image.Image, step: int) -> None:
        image.save(buffer := io.BytesIO(), "PNG", compress_level=1)
        self.send(["picture", name, base64.b64encode(buffer.getvalue()).decode(), step])

    def progress(self, name: str, done: int, total: int) -> None:
        self.send(["progress", name, done, total])


def replay(event: Event, tracker: Tracker) -> None:
    match event:
        case ["metrics", values, step]:
            tracker.metrics(values, step)
        case ["picture", name, encoded, step]:
            tracker.picture(name, Image.open(io.BytesIO(base64.b64decode(encoded))).copy(), step)
        case ["progress", name, done, total]:
            tracker.progress(name, done, total)
        case ["log", level, message]:
            log.log(level, "%s", message)
