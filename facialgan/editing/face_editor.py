"""`FaceEditor`, which the command line, the served model and the browser editor all call."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from facialgan.bundle import Bundle
from facialgan.device import Compute
from facialgan.editing import blending
from facialgan.editing.alignment import align
from facialgan.editing.changes import Look, Reshape, Style
from facialgan.editing.detection import Detector
from facialgan.editing.engine import Engine
from facialgan.editing.output import Edited
from facialgan.editing.portrait import Portrait
from facialgan.errors import InputError
from facialgan.images import ImageSource, labels_image, read_image, read_labels
from facialgan.labels import SKIN
from facialgan.masks import Labels

PROFILE = 0.45  # a `Face.turn` that fewer than 1 in 100 CelebA-HQ faces exceed
IF_ALIGNED = "A drawn face or an aligned crop needs no detection: mark it as aligned (--aligned)."


class FaceEditor:
    def __init__(self, bundle: Bundle, detector: str | None = None, compute: Compute | None = None) -> None:
        self.size, self.domains, self.provenance = bundle.config.size, bundle.domains, bundle.provenance
        self.engine = Engine(bundle, compute or Compute.choose())
        self._detector_name = detector or os.environ.get("FACIALGAN_DETECTOR")

    @classmethod
    def load(
        cls, folder: str | Path, *, detector: str | None = None, precision: str = "auto", device: str | None = None
    ) -> "FaceEditor":
        """`detector` is a hub name or a file. It is not fetched until a photo needs aligning."""
        return cls(Bundle.load(Path(folder).expanduser()), detector, Compute.choose(precision, device))

    @cached_property
    def detector(self) -> Detector:
        try:
            return Detector(self._detector_name)
        except InputError as error:
            raise InputError(f"{error} {IF_ALIGNED}") from error

    def segment(self, photo: ImageSource | Portrait, *, aligned: bool = False, face: int = 1) -> Image.Image:
        """The photo's mask, as a palette image of the photo's size."""
        portrait = photo if isinstance(photo, Portrait) else self.open(photo, aligned=aligned, face=face)
        return labels_image(portrait.mask_of(portrait.labels))

    def edit(
        self,
        photo: ImageSource,
        *,
        reference: ImageSource | Portrait | None = None,
        seed: int | None = None,
        blend_reference: ImageSource | Portrait | None = None,
        blend_seed: int | None = None,
        blend: float | None = None,
        domain: str | None = None,
        mask: ImageSource | None = None,
        scale: Mapping[str, float] | None = None,
        shift: Mapping[str, Sequence[float]] | None = None,
        smile: float = 0.0,
        source_mask: ImageSource | None = None,
        source_domain: str | None = None,
        aligned: bool = False,
        reference_aligned: bool | None = None,
        face: int = 1,
    ) -> Edited:
        """The photo with one face edited. With no style and no other domain, only the reshaped area changes."""
        reshape = Reshape(scale or {}, shift or {}, smile)
        cropped = aligned if reference_aligned is None else reference_aligned
        look = self.look(reference, seed, blend_reference, blend_seed, blend, domain, aligned=cropped)
        portrait = self.open(photo, aligned=aligned, face=face, mask=source_mask, domain=source_domain)
        return self.apply(portrait, look, reshape, mask)

    def open(
        self,
        photo: ImageSource,
        *,
        aligned: bool = False,
        face: int = 1,
        mask: ImageSource | None = None,
        domain: str | None = None,
        name: str | None = None,
    ) -> Portrait:
        """Find a face, counting from the largest. `mask` and `domain` replace what the segmenter would say."""
        name = name or _name(photo, "The photo")
        image, notices, count = read_image(photo, name), [], 1
        if aligned:
            if image.width != image.height:
                raise InputError(f"{name} is {image.width}x{image.height}, but an aligned face is square.")
            crop = image.resize((self.size, self.size), Image.Resampling.LANCZOS)
            matrix = np.eye(2, 3) * self.size / image.width
        elif not (count := len(found := self.detector.detect(image))):
            raise InputError(f"{name}: no face was found. {IF_ALIGNED}")
        if not 1 <= face <= count:
            raise InputError(f"{name} has no face number {face}: the faces are numbered from 1 to {count}.")
        if not aligned:
            crop, matrix = align(image, found[face - 1], self.size)
            if count > 1:
                notices.append(f"{name} has {count} faces; this is number {face}, counting from the largest.")
            if found[face - 1].turn > PROFILE:
                notices.append(f"{name}: the face is turned towards profile, which the model has rarely seen.")
        portrait = Portrait(self.engine, image, np.array(crop), matrix, aligned, count, _files(photo, mask), notices)
        portrait.given_mask = None if mask is None else self.read_mask(mask, portrait)
        portrait.given_domain = self.domain_index(domain)
        return portrait

    def look(
        self,
        reference: ImageSource | Portrait | None = None,
        seed: int | None = None,
        blend_reference: ImageSource | Portrait | None = None,
        blend_seed: int | None = None,
        blend: float | None = None,
        domain: str | None = None,
        *,
        aligned: bool = False,
    ) -> Look:
        """Read the references once, for any number of photos. `aligned` covers those that are square."""
        index = self.domain_index(domain)
        first, second = self._style(reference, seed, aligned), self._style(blend_reference, blend_seed, aligned)
        return Look(first, second, (0.0 if second is None else 0.5) if blend is None else blend, index)

    def apply(self, portrait: Portrait, look: Look, reshape: Reshape, mask: ImageSource | None = None) -> Edited:
        target = reshape.apply(portrait.labels if mask is None else portrait.labels_of(self.read_mask(mask, portrait)))
        image = blending.paste(portrait.photo, portrait.matrix, self.generate(portrait, target, look))
        notices, files = list(portrait.notices), [*portrait.files, *_files(mask)]
        for style, _ in look.shares:
            if isinstance(style, Portrait):
                notices += style.notices
                if look.domain is None and self.engine.segmenter and style.domain != portrait.domain:
                    own, other = self.domains[portrait.domain], self.domains[style.domain]
                    notices.append(f"The photo stays {own}. To follow the reference, ask for the domain {other}.")
        files += [file for style in (look.style, look.second) if isinstance(style, Portrait) for file in style.files]
        if not look.restyles(portrait) and not blending.edited_area(portrait.labels, target).any():
            notices.append("Nothing changed: the style is the photo's own, and no part has a new shape.")
        return Edited(image, self.domains[look.domain_for(portrait)], tuple(notices), tuple(files))

    def generate(self, portrait: Portrait, target: Labels, look: Look) -> blending.Patch:
        """Run the generator on the crop, for the labels `target`."""
        domain = look.domain_for(portrait)
        style = torch.stack([share * self._styles(style, portrait)[domain] for style, share in look.shares]).sum(0)
        generated = self.engine.render(portrait.content(target), style)
        if not look.restyles(portrait):
            return blending.reshaped(generated, portrait.crop, portrait.labels, target)
        if portrait.aligned:
            return blending.Patch(generated, None)
        return blending.restyled(generated, portrait.crop, target)

    def read_mask(self, source: ImageSource, portrait: Portrait) -> Labels:
        mask = read_labels(source, name := _name(source, "The mask"))
        if mask.max() > SKIN:
            raise InputError(
                f"{name} holds the class {mask.max()}, "
                "but a mask is numbered 0 background, 1 eyes, 2 mouth, 3 nose, 4 skin."
            )
        if portrait.aligned and mask.shape == (self.size, self.size):
            return portrait.mask_of(mask)
        if mask.shape[::-1] != portrait.photo.size:
            raise InputError(
                "{} is {}x{}, but a mask has the size of its photo, {}x{}. `facialgan segment` makes one.".format(
                    name, *mask.shape[::-1], *portrait.photo.size
                )
            )
        return mask

    def domain_index(self, name: str | None) -> int | None:
        if name is not None and name not in self.domains:
            raise InputError(f"This model has no domain {name!r}. Its domains are {', '.join(self.domains)}.")
        return None if name is None else self.domains.index(name)

    def _styles(self, style: Style, portrait: Portrait) -> Tensor:
        return self.engine.random_styles(style) if isinstance(style, int) else (style or portrait).styles

    def _style(self, reference: ImageSource | Portrait | None, seed: int | None, aligned: bool) -> Style:
        if reference is None:
            return None if seed is None else int(seed)
        if seed is not None:
            raise InputError("A style comes from a reference or from a seed, not from both.")
        if isinstance(reference, Portrait):
            return reference
        image = read_image(reference, name := _name(reference, "The reference"))
        portrait = self.open(image, aligned=aligned and image.width == image.height, name=name)
        portrait.files += _files(reference)
        return portrait


def _name(source: ImageSource, otherwise: str) -> str:
    return str(source) if isinstance(source, str | Path) else otherwise


def _files(*sources: ImageSource | None) -> list[Path]:
    names = [getattr(source, "filename", source) for source in sources]
    return [Path(name).expanduser().absolute() for name in names if isinstance(name, str | Path) and name]
