"""The photos that open pages are working on: in memory only, and within a budget."""

import secrets
import time
from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np

from facialgan.editing.alignment import crop
from facialgan.editing.analyse import Portrait
from facialgan.editing.composite import View
from facialgan.errors import FacialGANError

BUDGET = 768 * 2**20  # bytes
OVERHEAD = 24 * 2**20  # allowed to each photo for its views and cached activations
IDLE_SECONDS = 30 * 60
FACE_VIEW, WHOLE_VIEW = 512, 900  # pixels


class Gone(FacialGANError):
    """The photo was dropped. Its page still has the file, and sends it again."""


@dataclass(eq=False)
class Upload:
    """A portrait, and the smaller pictures of it that previews are made in."""

    portrait: Portrait
    name: str
    face: int = 1
    used: float = field(default_factory=time.monotonic)
    _views: dict[tuple[Portrait, bool], View] = field(default_factory=dict)

    @property
    def cost(self) -> int:
        copies = [self.portrait.photo, self.portrait.cut_out, self.portrait.bare]
        return 4 * self.portrait.photo.width * self.portrait.photo.height * sum(map(bool, copies)) + OVERHEAD

    def view(self, portrait: Portrait, whole: bool) -> View:
        """Of the face or the whole photo, of its own portrait or of that without glasses."""
        if (portrait, whole) not in self._views:
            self._views[portrait, whole] = (_whole_view if whole else _face_view)(portrait)
        return self._views[portrait, whole]


def _face_view(portrait: Portrait) -> View:
    picture = crop(portrait.photo, portrait.matrix_to(FACE_VIEW), FACE_VIEW)
    return picture, np.eye(2, 3) * len(portrait.crop) / FACE_VIEW


def _whole_view(portrait: Portrait) -> View:
    view = portrait.photo.copy()
    view.thumbnail((WHOLE_VIEW, WHOLE_VIEW))
    return view, portrait.matrix * (*np.divide(portrait.photo.size, view.size), 1)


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
