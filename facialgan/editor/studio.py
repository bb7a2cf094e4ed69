"""What the page can ask for."""

import base64
import hashlib
from dataclasses import replace
from functools import partial
from typing import Any

from PIL import Image

from facialgan import masks
from facialgan.editing.alignment import crop, framing
from facialgan.editing.changes import Edit
from facialgan.editing.face_editor import FaceEditor
from facialgan.editing.notices import notices_of
from facialgan.editing.output import encode
from facialgan.editing.request import ALL, EditRequest
from facialgan.editor import replay, strokes
from facialgan.editor.guard import UPLOAD_LIMIT
from facialgan.editor.replay import Mask, Step
from facialgan.editor.shelf import Shelf
from facialgan.editor.state import FIELDS, REFERENCES, FaceEdit, Preview, Work
from facialgan.editor.upload import Upload
from facialgan.errors import InputError
from facialgan.images import labels_image, on_white, read_labels
from facialgan.labels import CELEBAMASK, PALETTE, Labels
from facialgan.warping.anatomy import SIDE
from facialgan.warping.reshape import OPENING_RANGE

SAMPLE = "sample.png"  # its name and its key
BADGE, CROP, OVERVIEW = 96, 768, 1200  # pixels: of a face in a list, of one to paint on, and of the whole photo
SAME_FACE = 0.4  # the least `shared_outline` of a face's own mask, repainted


class Studio:
    """Not thread-safe: the app calls it from one thread."""

    def __init__(self, editor: FaceEditor, sample: tuple[Image.Image, Labels], model: str | None = None) -> None:
        """`sample` is an aligned drawing and its mask. `model` is what `facialgan edit --model` calls this one."""
        if editor.engine.segmenter is None:
            raise InputError("The editor needs a model with a segmenter. Import it again with --segmenter MODEL.")
        self.editor, self.sample, self.model, self.shelf = editor, sample, model, Shelf()
        self.drawn = editor.provenance.get("preset") == "demo"
        self.digest = hashlib.sha256(repr((editor.provenance, self.describe())).encode()).hexdigest()[:16]

    def describe(self) -> dict[str, Any]:
        editor = self.editor
        ranges = {"scale": masks.SCALE_RANGE, "shift": masks.SHIFT_RANGE, "smile": masks.SMILE_RANGE}
        return {
            "drawn": self.drawn,
            "domains": editor.domains,
            "parts": editor.parts,
            "takes": editor.takes,
            "opens": "teeth" in editor.engine.painters,
            "removes": "glasses" in editor.engine.painters,
            "ranges": ranges | {"opening": OPENING_RANGE},
            "side": SIDE,
            "classes": list(editor.scheme.numbers),
            "palette": PALETTE,
            "brushes": strokes.brushes(editor.scheme, editor.parts),
            "unpainted": strokes.UNPAINTED,
            "uploadLimit": UPLOAD_LIMIT,
        }

    def open_sample(self) -> dict[str, Any]:
        if SAMPLE not in self.shelf:
            image, labels = self.sample
            labels = labels if labels.max() < len(self.editor.scheme.parts) else CELEBAMASK.merge(labels)
            mask = None if self.drawn else labels_image(labels)  # a segmenter of photos cannot read a drawing
            portrait = self.editor.open(image, EditRequest(aligned=True, source_mask=mask), SAMPLE)
            self.shelf.put(SAMPLE, Upload(self.editor, SAMPLE, portrait))
        return self._describe_picture(SAMPLE)

    def open(self, content: bytes, name: str, aligned: bool) -> dict[str, Any]:
        """A file has the same key whenever it is sent, so a page's work outlives the server."""
        if (key := hashlib.sha256(repr((name, aligned)).encode() + content).hexdigest()) not in self.shelf:
            portrait = self.editor.open(content, EditRequest(aligned=aligned, face=ALL), name)
            self.shelf.put(key, Upload(self.editor, name, portrait))
        return self._describe_picture(key)

    def describe_face(self, key: str, number: int) -> dict[str, Any]:
        face = self.shelf.get(key).upload.face(number)
        return {
            "labels": strokes.runs(face.anatomy.labels),
            "crop": _data_url(crop(face.photo, face.matrix_to(CROP), CROP)),
            "glasses": bool(face.anatomy.glasses.any()),
        }

    def read_mask(self, key: str, content: bytes, name: str) -> dict[str, Any]:
        """The face that it is a mask of, and what was painted on that."""
        upload, merge = self.shelf.get(key).upload, self.editor.scheme.merge
        mask = labels_image(read_labels(content, name))
        for face in map(upload.face, range(1, upload.first.faces + 1)):
            labels, own = face.labels_of(face.read_mask(mask)), face.anatomy.labels
            if strokes.shared_outline(merge(labels), merge(own)) >= SAME_FACE:
                return {"face": face.number, "paint": strokes.paint_of(labels, own)}
        raise InputError(f"{name} is not a mask of any face in {upload.name}.")

    def preview(self, asked: Preview) -> dict[str, Any]:
        previews = self.shelf.get(asked.photo).previews
        faces = [
            previews.rendered(number, edit, partial(self._plan, previews.upload, number, edit), asked.aside)
            for number, edit in sorted(asked.faces.items())
        ]
        notices = dict.fromkeys(text for face in faces for text in notices_of(face.edit, self.editor.domains))
        if asked.exact:
            box, whole = previews.box(asked.window), previews.upload.first.photo
            if faces:
                whole = previews.finished(asked.faces, lambda: replay.edited(previews.upload, self._steps(asked)).image)
            picture = whole.crop(box)
            url = _data_url(on_white(picture) if picture.mode == "RGBA" else picture, exact=True)
        else:
            picture, box = previews.picture(faces, asked.window)
            url = _data_url(picture)
        return {"picture": url, "box": box, "notices": list(notices)}

    def edited(self, work: Work) -> bytes:
        return replay.edited(self.shelf.get(work.photo).upload, self._steps(work)).encode()

    def replay(self, work: Work) -> dict[str, Any]:
        """The commands, and the names of the files that they need and that only the editor has."""
        command = replay.commands(self.shelf.get(work.photo).upload, self._steps(work), self.model)
        return {"command": command, "files": [*([SAMPLE] if work.photo == SAMPLE else []), *self._masks(work)]}

    def replay_file(self, work: Work, name: str) -> bytes:
        if name != SAMPLE and name not in self._masks(work):
            raise InputError(f"These commands need no file called {name}.")
        return encode(self.sample[0] if name == SAMPLE else self._masks(work)[name].image, "PNG")

    def mask(self, work: Work, number: int) -> tuple[str, bytes]:
        """With its name."""
        upload = self.shelf.get(work.photo).upload
        painted = self._painted(upload, number, work.faces.get(number, FaceEdit()))
        mask = Mask(upload, number, upload.face(number).anatomy.labels if painted is None else painted)
        return mask.name, encode(mask.image, "PNG")

    def _describe_picture(self, key: str) -> dict[str, Any]:
        """A face's matrix takes the photo to its crop, of side 1."""
        upload = self.shelf.get(key).upload
        photo, overview = upload.first.photo, upload.first.photo.copy()
        overview.thumbnail((OVERVIEW, OVERVIEW))
        matrices = [framing(face, 1) for face in upload.first.found] or [upload.first.matrix_to(1)]
        return {
            "key": key,
            "name": upload.name,
            "size": photo.size,
            "overview": _data_url(overview),
            "faces": [
                {"matrix": one.tolist(), "badge": _data_url(crop(photo, one * BADGE, BADGE))} for one in matrices
            ],
            "notices": upload.first.notices,
        }

    def _request(self, edit: FaceEdit) -> EditRequest:
        options = edit.model_dump(include=set(FIELDS))
        for name in REFERENCES:
            options[name] = None if options[name] is None else self.shelf.get(options[name]).upload.first
        return EditRequest(**options)

    def _painted(self, upload: Upload, number: int, edit: FaceEdit) -> Labels | None:
        if edit.paint is None:
            return None
        return strokes.painted(upload.face(number).anatomy.labels, edit.paint, len(self.editor.scheme.parts))

    def _plan(self, upload: Upload, number: int, edit: FaceEdit) -> Edit:
        return self.editor.plan(upload.face(number), self._request(edit), self._painted(upload, number, edit))

    def _steps(self, work: Work) -> list[Step]:
        upload, steps = self.shelf.get(work.photo).upload, list[Step]()
        for number, edit in sorted(work.faces.items()):
            face, painted = upload.face(number), self._painted(upload, number, edit)
            # A later step sees a changed photo. Labelled anew, all that differed would count as painted.
            given = face.given_mask is not None or (painted is not None and bool(steps))
            request = replace(
                self._request(edit),
                mask=None if painted is None else Mask(upload, number, painted),
                source_mask=Mask(upload, number, face.anatomy.labels) if given else None,
            )
            steps.append(Step(number, request))
        return steps

    def _masks(self, work: Work) -> dict[str, Mask]:
        return {mask.name: mask for step in self._steps(work) for mask in step.masks.values()}


def _data_url(image: Image.Image, exact: bool = False) -> str:
    content = encode(image, "PNG", compress_level=1) if exact else encode(image, "JPEG", quality=92)
    return f"data:image/{'png' if exact else 'jpeg'};base64,{base64.b64encode(content).decode()}"
