"""`FaceEditor`, which the command line, serving, the browser editor, the probe and evaluation all call."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from PIL import Image
from torch import Tensor

from facialgan.bundle import Bundle
from facialgan.device import Compute
from facialgan.editing.analyse import Portrait, analyse
from facialgan.editing.changes import Edit, Look, Style
from facialgan.editing.composite import composite
from facialgan.editing.engine import Engine
from facialgan.editing.locate import Locator
from facialgan.editing.notices import notices_of
from facialgan.editing.output import Edited
from facialgan.editing.render import render
from facialgan.editing.request import ALL, TAKES, EditRequest, Picture
from facialgan.editing.retouching import Retouching
from facialgan.editing.transparency import cut_out_again
from facialgan.errors import InputError
from facialgan.images import ImageSource, labels_image, name_of, read_image, read_photo
from facialgan.labels import Labels
from facialgan.painting import glasses
from facialgan.tensors import photos
from facialgan.warping.anatomy import SIDE
from facialgan.warping.reshape import Reshape, parts_of


class FaceEditor:
    def __init__(self, bundle: Bundle, detector: str | None = None, compute: Compute | None = None) -> None:
        self.size, self.domains, self.provenance = bundle.config.size, bundle.domains, bundle.provenance
        self.scheme, self.locate = bundle.scheme, Locator(self.size, detector)
        self.engine, self.parts = Engine(bundle, compute or Compute.choose()), parts_of(bundle.scheme)
        self.segments = bundle.segmenter is not None
        regions = self.engine.regional and "hair" in self.scheme.present
        self.takes = TAKES if regions else (ALL,)  # the first is the default

    @classmethod
    def load(
        cls, folder: str | Path, *, detector: str | None = None, precision: str = "auto", device: str | None = None
    ) -> "FaceEditor":
        """`detector` is a hub name or a file. It is not fetched until a photo needs aligning."""
        return cls(Bundle.load(Path(folder).expanduser()), detector, Compute.choose(precision, device))

    def segment(self, photo: ImageSource | Portrait, *, aligned: bool = False, face: int = 1) -> Image.Image:
        """The photo's mask, as a palette image of the photo's size."""
        portrait = self.open(photo, EditRequest(aligned=aligned, face=face))
        return labels_image(portrait.mask_of(portrait.anatomy.labels))

    def edit(self, photo: ImageSource | Portrait, request: EditRequest = EditRequest(), **options: Any) -> Edited:
        """The photo with one face edited, or all. `options` are fields of `EditRequest`."""
        request = self.prepare(replace(request, **options))
        first = self.open(photo, request)
        edits = [self.plan(first, request)]
        (image,) = self.apply(edits)
        for number in range(2, first.faces + 1) if request.face == ALL else ():
            edits.append(self.plan(self._again(first, image, number), request))
            (image,) = self.apply(edits[-1:])
        if first.cut_out:
            image = cut_out_again(image, edits, first)
        notices = dict.fromkeys(notice for edit in edits for notice in notices_of(edit, self.domains))
        return Edited(image, self.domains[edits[0].domain], tuple(notices), tuple(_files(first, *request.pictures)))

    def prepare(self, request: EditRequest) -> EditRequest:
        """With its references read, for any number of photos. What would fail for each of those fails here."""
        request = replace(
            request,
            reference=self._reference(request.reference, request),
            blend_reference=self._reference(request.blend_reference, request),
        )
        if request.face == ALL and any(mask is not None for mask in (request.mask, request.source_mask)):
            raise InputError("A mask is of one face, so it cannot go with all of them. Give the face's number.")
        self._changes(request)
        self._domain(request.source_domain)
        return request

    def open(self, photo: ImageSource | Portrait, request: EditRequest = EditRequest(), name: str = "") -> Portrait:
        """The face that `request` means, with the mask and the domain that it gives in place of the segmenter's."""
        if isinstance(photo, Portrait):
            return photo
        name = name or name_of(photo, "The photo")
        if request.face != ALL and not isinstance(request.face, Integral):
            raise InputError(f"The face is {request.face!r}; it must be a number, or {ALL!r}.")
        image, cut_out, frames = read_photo(photo, name)
        located = self.locate(image, name, request.aligned, 1 if request.face == ALL else int(request.face))
        (portrait,) = analyse(self.engine, [replace(located, cut_out=cut_out)])
        if frames > 1:
            portrait.notices.append(f"{name} has {frames} frames. Only the first is used, and the result is a still.")
        if portrait.faces > 1 and request.face != ALL:
            portrait.notices.insert(
                0, f"{name} has {portrait.faces} faces; this is number {request.face}, counting from the largest."
            )
        portrait.files, portrait.given_domain = _files(photo), self._domain(request.source_domain)
        portrait.given_mask = None if request.source_mask is None else portrait.read_mask(request.source_mask)
        return portrait

    def open_crops(self, pixels: Tensor) -> list[Portrait]:
        """A batch of aligned faces, (N, 3, H, W) uint8."""
        return analyse(self.engine, [self.locate(photo, "A face", aligned=True) for photo in photos(pixels)])

    def plan(self, portrait: Portrait, request: EditRequest, painted: Labels | None = None) -> Edit:
        """`request` must be prepared. `painted` stands for its mask, as the labels of the portrait's anatomy."""
        if request.mask is not None:
            painted = portrait.labels_of(portrait.read_mask(request.mask))
        look, reshape = self._changes(request)
        if reshape.open_mouth and "lips" not in portrait.anatomy.scheme.numbers:
            raise InputError("A source mask of five classes does not tell the lips apart, so they cannot be opened.")
        if request.remove:
            bare = portrait.bare = portrait.bare or self._without_glasses(portrait)
            painted = None if painted is None else bare.refined(painted, portrait.anatomy.labels)
            portrait = bare
        return Edit(portrait, look, reshape, painted)

    def apply(self, edits: Sequence[Edit]) -> list[Image.Image]:
        """The edited photos. The networks take them as one batch, which changes them only by rounding."""
        return list(map(composite, edits, render(self.engine, edits)))

    def _again(self, portrait: Portrait, photo: Image.Image, number: int) -> Portrait:
        """A face of a changed version of the portrait's photo."""
        (again,) = analyse(self.engine, [self.locate.at(photo, portrait.name, portrait.found, number)])
        again.given_domain = portrait.given_domain
        return again

    def _without_glasses(self, portrait: Portrait) -> Portrait:
        anatomy, photo, notices = portrait.anatomy, portrait.photo, list(portrait.notices)
        if not anatomy.glasses.any():
            notices.append(f"{portrait.name}: no glasses were found on face {portrait.number}.")
        elif not glasses.are_clear(anatomy):
            notices.append(f"{portrait.name}: the glasses stay on face {portrait.number}, since their lenses are dark.")
        else:
            photo = photo.copy()
            Retouching(photo, portrait.matrix_to(SIDE), portrait.tone).without_glasses(
                self.engine.painters["glasses"], anatomy
            )
        bare = self._again(portrait, photo, portrait.number)
        bare.notices, bare.given_mask, bare.given_domain = notices, portrait.given_mask, portrait.domain
        bare.unspectacled = photo is not portrait.photo
        return bare

    def _changes(self, request: EditRequest) -> tuple[Look, Reshape]:
        reshape = Reshape(request.scale or {}, request.shift or {}, request.smile, request.open_mouth)
        if unknown := [part for part in (*reshape.scale, *reshape.shift) if part not in self.parts]:
            raise InputError(f"There is no part called {unknown[0]!r}. The parts are {', '.join(self.parts)}.")
        removed = _words(request.remove)
        if unknown := [thing for thing in removed if thing != "glasses"]:
            raise InputError(f"{unknown[0]!r} cannot be removed. Only glasses can.")
        for asked, painter, what in (
            (removed, "glasses", "remove glasses"),
            (reshape.open_mouth, "teeth", "part lips"),
        ):
            if asked and painter not in self.engine.painters:
                raise InputError(
                    f"This model cannot {what}: it has no painter of {painter}. "
                    "A model gets one when it is trained on faces whose masks have all the classes."
                )
        first, second = _style(request.reference, request.seed), _style(request.blend_reference, request.blend_seed)
        blend = (0.0 if second is None else 0.5) if request.blend is None else request.blend
        return Look(first, second, blend, self._domain(request.domain), self._take(request), request.strength), reshape

    def _take(self, request: EditRequest) -> frozenset[str]:
        for word in (words := _words(request.take)):
            if word not in TAKES:
                raise InputError(f"{word!r} cannot be taken from a style. Choose from {', '.join(TAKES)}.")
            if word not in self.takes:
                raise InputError(f"This model cannot tell regions apart, so it takes {ALL} of a style, not the {word}.")
        return frozenset(words or self.takes[:1])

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


def _words(given: Sequence[str] | None) -> Sequence[str]:
    return [given] if isinstance(given, str) else given or []


def _style(reference: Portrait | None, seed: int | None) -> Style:
    if reference is not None and seed is not None:
        raise InputError("A style comes from a reference or from a seed, not from both.")
    return reference if seed is None else int(seed)


def _files(*sources: Picture) -> list[Path]:
    names = [getattr(source, "filename", source) for source in sources]
    files = [Path(name).expanduser().absolute() for name in names if isinstance(name, str | Path) and name]
    return files + [file for source in sources if isinstance(source, Portrait) for file in source.files]
