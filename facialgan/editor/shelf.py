"""The photos that open pages are working on: in memory only, and within a budget."""

import secrets
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from PIL import Image

from facialgan.editing.alignment import Matrix, crop
from facialgan.editing.analyse import Portrait
from facialgan.errors import FacialGANError

BUDGET = 768 * 2**20  # bytes
OVERHEAD = 24 * 2**20  # allowed to each photo for its views and cached activations
IDLE_SECONDS = 30 * 60
FACE_VIEW, WHOLE_VIEW = 512, 900  # pixels


class Gone(FacialGANError):
    """The photo was dropped. Its page still has the file, and sends it again."""


@dataclass(eq=False)
class Upload:
    """A portrait, and the smaller pictures that previews are pasted into, each with its matrix to the crop."""

    portrait: Portrait
    name: str
    face: int = 1
    used: float = field(default_factory=time.monotonic)

    @property
    def cost(self) -> int:
        return 4 * self.portrait.photo.width * self.portrait.photo.height + OVERHEAD

    @cached_property
    def face_view(self) -> tuple[Image.Image, Matrix]:
        zoom = FACE_VIEW / len(self.portrait.crop)
        return crop(self.portrait.photo, self.portrait.matrix * zoom, FACE_VIEW), np.eye(2, 3) / zoom

    @cached_property
    def whole_view(self) -> tuple[Image.Image, Matrix]:
        view = self.portrait.photo.copy()
        view.thumbnail((WHOLE_VIEW, WHOLE_VIEW))
        return view, self.portrait.matrix * (*np.divide(self.portrait.photo.size, view.size), 1)


class Shelf:
    """Only the page that sent a photo knows its token. The least recently used go first."""

    def __init__(self, budget: int = BUDGET) -> None:
        self.budget = budget
        self._uploads: OrderedDict[str, Upload] = OrderedDict()

    def put(self, upload: Upload) -> str:
        self._uploads[token := secrets.token_urlsafe()] = upload
        while len(self._uploads) > 1 and sum(held.cost for held in self._uploads.values()) > self.budget:
            self._uploads.popitem(last=False)
        return token

    def get(self, token: str) -> Upload:
        if (upload := self._uploads.get(token)) is None:
            raise Gone("The editor no longer holds that photo. Open it again.")
        self._uploads.move_to_end(token)
        upload.used = time.monotonic()
        return upload

    def drop(self, token: str) -> None:
        self._uploads.pop(token, None)

    def drop_idle(self, seconds: float = IDLE_SECONDS) -> None:
        for token in [token for token, upload in self._uploads.items() if time.monotonic() - upload.used >= seconds]:
            self.drop(token)
