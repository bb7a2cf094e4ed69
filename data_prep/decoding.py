"""From the bytes of one face's files to its pixels and its label map."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

from PIL import Image

from data_prep.sources.celebamask import merge_parts
from data_prep.sources.numbering import renumber
from facialgan.config.model import SIZES
from facialgan.errors import InputError
from facialgan.images import read_image, read_labels
from facialgan.labels import Labels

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
    doubts: tuple[str, ...] = ()  # about the picture
    domain: str = ""  # where a model told it


def decode_face(files: list[Content], numbering: str) -> Decoded:
    """`files` are the picture, then its label map or, without a numbering, its parts."""
    picture, *masks = files
    image = read_image(picture.data, "it", at_least=max(SIZES))
    labels = renumber(read_labels(masks[0].data, masks[0].name), numbering) if numbering else merge_parts(masks)
    for what, (width, height) in (("it", image.size), ("its mask", labels.shape[::-1])):
        if max(width, height) > SQUARE * min(width, height):
            raise InputError(f"{what} is not a square crop: its sides are as {width} to {height}")
    return Decoded(image, labels, origin_of(image), image.width)


def origin_of(image: Image.Image) -> bytes:
    return hashlib.sha256(image.tobytes()).digest()[:16]
