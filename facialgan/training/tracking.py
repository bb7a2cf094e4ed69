"""Where training reports to."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image


class Tracker:
    """Discards everything. Subclasses send it on, to MLflow for one."""

    def metrics(self, values: Mapping[str, float], step: int) -> None:
        """Points on named curves."""

    def picture(self, name: str, image: "Image", step: int) -> None:
        """One of a named series of pictures."""

    def progress(self, name: str, done: int, total: int) -> None:
        """How far a named piece of work is. Under a time budget, the total is an estimate that changes."""
