"""`FaceEditor`, which the command line, serving, the browser editor, the probe and evaluation all call."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image
from torch import Tensor

from facialgan.bundle import Bundle
from facialgan.device import Compute
from facialgan.editing.analyse import Portrait, analyse
from facialgan.editing.changes import Edit, Look, Reshape, Style
from facialgan.editing.composite import composite
from facialgan.editing.engine import Engine
from facialgan.editing.locate import Locator
from facialgan.editing.output import Edited
from facialgan.editing.render import render
from facialgan.editing.request import EditRequest, Picture
from facialgan.errors import InputError
from facialgan.images import ImageSource, labels_image, name_of, read_image
from facialgan.tensors import photos


class FaceEditor:
    def __init__(self, bundle: Bundle, detector: str | None = None, compute: Compute | None = None) -> None:
        self.size, self.domains, self.provenance = bundle.config.size, bundle.domains, bundle.provenance
        self.scheme, self.locate = bundle.scheme, Locator(self.size, detector)
        self.engine = Engine(bundle, compute or Compute.choose())

    @classmethod
    def load(
        cls, folder: str | Path, *, detector: str | None = None, precision: str = "auto", device: str | None = None
    ) -> "FaceEditor":
        """`detector` is a hub name or a file. It is not fetched until a photo needs aligning."""
        return cls(Bundle.load(Path(folder).expanduser()), detector, Compute.choose(precision, device))

    def segment(self, photo: ImageSource | Portrait, *, aligned: bool = False, face: int = 1) -> Image.Image:
        """The photo's mask, as a palette image of the photo's size."""
        portrait = self.open(photo, EditRequest(aligned=aligned, face=face))
        return labels_image(portrait.mask_of(portrait.labels))

    def edit(self, photo: ImageSource | Portrait, request: EditRequest = EditRequest(), **options: Any) -> Edited:
        """The photo with one face edited. `options` are fields of `EditRequest`."""
        request = self.prepare(replace(request, **options))
        edit = self.plan(self.open(photo, request), request)
        (image,) = self.apply([edit])
        files = _files(edit.portrait, *request.pictures)
        return Edited(image, self.domains[edit.domain], tuple(self._notices(edit)), tuple(files))

    def prepare(self, request: EditRequest) -> EditRequest:
        """With its references read, for any number of photos. What would fail for each of those fails here."""
        request = replace(
            request,
            reference=self._reference(request.reference, request),
            blend_reference=self._reference(request.blend_reference, request),
        )
        self._changes(request)
        self._domain(request.source_domain)
        return request

    def open(self, photo: ImageSource | Portrait, request: EditRequest = EditRequest(), name: str = "") -> Portrait:
        """The face that `request` means, with the mask and the domain that it gives in place of the segmenter's."""
        if isinstance(photo, Portrait):
            return photo
        name = name or name_of(photo, "The photo")
        (portrait,) = analyse(self.engine, [self.locate(read_image(photo, name), name, request.aligned, request.face)])
        portrait.files, portrait.given_domain = _files(photo), self._domain(request.source_domain)
        portrait.given_mask = None if request.source_mask is None else portrait.read_mask(request.source_mask)
        return portrait

    def open_crops(self, pixels: Tensor) -> list[Portrait]:
        """A batch of aligned faces, (N, 3, H, W) uint8."""
        return analyse(self.engine, [self.locate(photo, "A face", aligned=True) for photo in photos(pixels)])

    def plan(self, portrait: Portrait, request: EditRequest) -> Edit:
        """`request` must be prepared."""
        painted = None if request.mask is None else portrait.labels_of(portrait.read_mask(request.mask))
        return Edit(portrait, *self._changes(request), painted)

    def apply(self, edits: Sequence[Edit]) -> list[Image.Image]:
        """The edited photos. The networks take them as one batch, which changes them only by rounding."""
        return list(map(composite, edits, render(self.engine, edits)))

    def _changes(self, request: EditRequest) -> tuple[Look, Reshape]:
        reshape = Reshape(request.scale or {}, request.shift or {}, request.smile)
        if unknown := [part for part in (*reshape.scale, *reshape.shift) if part not in self.scheme.editable]:
            raise InputError(
                f"There is no part called {unknown[0]!r}. The parts are {', '.join(self.scheme.editable)}."
            )
        first, second = _style(request.reference, request.seed), _style(request.blend_reference, request.blend_seed)
        blend = (0.0 if second is None else 0.5) if request.blend is None else request.blend
        return Look(first, second, blend, self._domain(request.domain)), reshape

    def _domain(self, name: str | None) -> int | None:
        if name is not None and name not in self.domains:
            raise InputError(f"This model has no domain {name!r}. Its domains are {', '.join(self.domains)}.")
        return None if name is None else self.domains.index(name)

    def _reference(self, reference: Picture, request: EditRequest) -> Portrait | None:
        if reference is None or isinstance(reference, Portrait):
            return reference
        image = read_image(reference, name := name_of(reference, "The reference"))
        cropped = request.aligned if request.reference_aligned is None else request.reference_aligned
        portrait = self.open(image, EditRequest(aligned=cropped and image.width == image.height), name)
        portrait.files = _files(reference)
        return portrait

    def _notices(self, edit: Edit) -> list[str]:
        notices = list(edit.portrait.notices)
        for style in (style for style, _ in edit.look.shares if isinstance(style, Portrait)):
            notices += style.notices
            if edit.look.domain is None and self.engine.segmenter and style.domain != edit.domain:
                own, other = self.domains[edit.domain], self.domains[style.domain]
                notices.append(f"The photo stays {own}. To follow the reference, ask for the domain {other}.")
        if not edit.restyles and not edit.area.any():
            notices.append("Nothing changed: the style is the photo's own, and no part has a new shape.")
        return notices


def _style(reference: Portrait | None, seed: int | None) -> Style:
    if reference is not None and seed is not None:
        raise InputError("A style comes from a reference or from a seed, not from both.")
    return reference if seed is None else int(seed)


def _files(*sources: Picture) -> list[Path]:
    names = [getattr(source, "filename", source) for source in sources]
    files = [Path(name).expanduser().absolute() for name in names if isinstance(name, str | Path) and name]
    return files + [file for source in sources if isinstance(source, Portrait) for file in source.files]
