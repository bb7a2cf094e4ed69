"""A picture that a page has sent, with its faces."""

from dataclasses import dataclass, field, replace

from facialgan.editing.analyse import Portrait, analyse
from facialgan.editing.face_editor import FaceEditor
from facialgan.errors import InputError

OVERHEAD = 96 * 2**20  # bytes allowed to each picture, and to each further face, for previews and restyles


@dataclass(eq=False)
class Upload:
    editor: FaceEditor
    name: str
    first: Portrait
    _others: dict[int, Portrait] = field(default_factory=dict)

    @property
    def cost(self) -> int:
        faces = [self.first, *self._others.values()]
        copies = 1 + bool(self.first.cut_out) + sum(bool(face.bare) for face in faces)
        return 4 * self.first.photo.width * self.first.photo.height * copies + OVERHEAD * len(faces)

    def face(self, number: int) -> Portrait:
        first = self.first
        if not 1 <= number <= first.faces:
            raise InputError(f"{self.name} has no face number {number}.")
        if number > 1 and number not in self._others:
            located = self.editor.locate.at(first.photo, first.name, first.found, number)
            (self._others[number],) = analyse(self.editor.engine, [replace(located, cut_out=first.cut_out)])
        return self._others.get(number, first)
