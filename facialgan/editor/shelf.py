"""The pictures that open pages are working on: in memory only, and within a budget."""

import time
from collections import OrderedDict
from dataclasses import dataclass, field

from facialgan.editor.previews import Previews
from facialgan.editor.upload import Upload
from facialgan.errors import FacialGANError

BUDGET = 768 * 2**20  # bytes
IDLE_SECONDS = 30 * 60


class Gone(FacialGANError):
    """The picture was dropped. Its page still has the file, and sends it again."""


@dataclass
class Held:
    upload: Upload
    previews: Previews
    used: float = field(default_factory=time.monotonic)

    @property
    def cost(self) -> int:
        return self.upload.cost + self.previews.cost


class Shelf:
    """A key is a digest of the file, so only a page that has the file knows it. The least recently used go first."""

    def __init__(self, budget: int = BUDGET) -> None:
        self.budget = budget
        self._held: OrderedDict[str, Held] = OrderedDict()

    def __contains__(self, key: str) -> bool:
        return key in self._held

    def put(self, key: str, upload: Upload) -> None:
        self._held[key] = Held(upload, Previews(upload))
        while len(self._held) > 1 and sum(held.cost for held in self._held.values()) > self.budget:
            self._held.popitem(last=False)

    def get(self, key: str) -> Held:
        if (held := self._held.get(key)) is None:
            raise Gone("The editor has too little memory to hold these pictures together.")
        self._held.move_to_end(key)
        held.used = time.monotonic()
        return held

    def drop(self, key: str) -> None:
        self._held.pop(key, None)

    def drop_idle(self, seconds: float = IDLE_SECONDS) -> None:
        for key in [key for key, held in self._held.items() if time.monotonic() - held.used >= seconds]:
            self.drop(key)
