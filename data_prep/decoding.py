"""From the bytes of one face's files to its pixels and label map at the shards' size."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

from PIL import Image

from data_prep.shapes import Labels, doubts, resize_labels
from data_prep.sources.celebamask import part_of
from data_prep.sources.numbering import renumber
from data_prep.sources.part_masks import merge_parts
from facialgan.config.model import SIZES
from facialgan.errors import InputError
from facialgan.images import read_image, read_labels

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
    if numbering:
        labels = renumber(read_labels(masks[0].data, masks[0].name), numbering)
    else:
        labels = merge_parts({part[1]: mask for mask in masks if (part := part_of(mask.name))})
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
