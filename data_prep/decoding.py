"""From the bytes of one face's files to its pixels and label map at the shards' size."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from data_prep.celebamask import part_of
from data_prep.numbering import FACE_PARTS, renumber
from data_prep.shapes import Labels, doubts, resize_labels
from facialgan.config.model import SIZES
from facialgan.errors import InputError
from facialgan.images import read_image, read_labels, read_shape

SQUARE = 1.02  # the largest ratio of sides that still counts as square


class Content(NamedTuple):
    name: str
    data: bytes


@dataclass(frozen=True)
class Decoded:
    image: Image.Image
    labels: Labels
    origin: bytes  # names the source's pixels, whatever the shards' size; equal for exact duplicates
    side: int  # of the face's crop in the source
    doubts: tuple[str, ...] = ()
    domain: str = ""  # where a model told it


def decode_face(files: list[Content], size: int, numbering: str) -> Decoded:
    """`files` are the picture, then its label map or, without a numbering, its parts."""
    picture, *masks = files
    image = read_image(picture.data, "it", at_least=max(SIZES))
    labels = renumber(read_labels(masks[0].data, masks[0].name), numbering) if numbering else _merge(masks)
    for what, (width, height) in (("it", image.size), ("its mask", labels.shape[::-1])):
        if max(width, height) > SQUARE * min(width, height):
            raise InputError(f"{what} is not a square crop: its sides are as {width} to {height}")
    if not labels.any():
        raise InputError("its mask is blank")
    labels = resize_labels(labels, size)
    return Decoded(resize_image(image, size), labels, origin_of(image), image.width, doubts(labels))


def resize_image(image: Image.Image, size: int) -> Image.Image:
    return image.resize((size, size), Image.Resampling.LANCZOS, reducing_gap=3.0)


def origin_of(image: Image.Image) -> bytes:
    return hashlib.sha256(image.tobytes()).digest()[:16]


def _merge(masks: list[Content]) -> Labels:
    parts = {part[1]: mask for mask in masks if (part := part_of(mask.name))}
    labels = None
    for part, label in FACE_PARTS.items():
        if part in parts:
            shape = read_shape(parts[part].data, parts[part].name)
            labels = np.zeros(shape.size[::-1], np.uint8) if labels is None else labels
            if shape.size != labels.shape[::-1]:
                raise InputError(f"{parts[part].name} differs in size from the face's other masks")
            if box := shape.getbbox():  # most parts are small
                values = np.asarray(shape.crop(box))
                labels[box[1] : box[3], box[0] : box[2]][values > values.max() // 2] = label
    assert labels is not None  # a face without part files was skipped
    return labels
