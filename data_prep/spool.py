"""Encoded faces wait on disk until all are known and their order can be settled, so memory holds no pixels."""

import hashlib
import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from data_prep.decoding import Decoded
from data_prep.shapes import classes_in, doubts, resize_labels
from facialgan.data.manifest import UNKNOWN
from facialgan.errors import InputError
from facialgan.images import labels_image
from facialgan.labels import Labels, Scheme


@dataclass(slots=True, eq=False)
class Sample:
    """A face in a spool file, and what the shards will say about it."""

    spool: Path
    at: int
    image_bytes: int
    labels_bytes: int
    digest: bytes  # of the stored pixels and labels
    classes: bytes  # those that occur
    origin: bytes
    side: int
    doubts: tuple[str, ...]
    domain: str
    name: str = ""
    split: str = ""
    smile: int = UNKNOWN
    identity: str = ""
    inherited: tuple[int, int] | None = None  # the `keys` that it had in larger shards

    @property
    def keys(self) -> tuple[int, int]:
        """By which a model records having seen this face and this person."""
        person = hashlib.sha256(self.identity.encode(errors="surrogateescape")).digest() if self.identity else b""
        return self.inherited or (int.from_bytes(self.origin[:8]), int.from_bytes(person[:8]))

    def encoded(self) -> tuple[bytes, bytes]:
        with self.spool.open("rb") as stream:
            stream.seek(self.at)
            return stream.read(self.image_bytes), stream.read(self.labels_bytes)

    def decoded(self) -> tuple[Image.Image, Labels]:
        image, labels = (Image.open(io.BytesIO(data)) for data in self.encoded())
        return image, np.asarray(labels)


def spool_face(face: Decoded, size: int, scheme: Scheme, spool: Path) -> Sample:
    """The picture becomes a PPM file: PNG would save two fifths of the space, at 70 times the cost of writing."""
    labels = resize_labels(face.labels, size)
    if not scheme.merged.group(classes := np.array(classes_in(labels), np.uint8)).any():
        raise InputError("its mask is blank")
    pixels = face.image.resize((size, size), Image.Resampling.LANCZOS, reducing_gap=3.0).tobytes()
    image, png = b"P6\n%d %d\n255\n" % (size, size) + pixels, io.BytesIO()
    labels_image(labels).save(png, "PNG", compress_level=1, bits=8)
    digest = hashlib.sha256(image + labels.tobytes()).digest()[:16]
    with spool.open("ab") as stream:
        at, lengths = stream.tell(), (stream.write(image), stream.write(png.getvalue()))
    found = doubts(labels, scheme) + face.doubts
    return Sample(spool, at, *lengths, digest, bytes(classes.tolist()), face.origin, face.side, found, face.domain)


def scheme_of(samples: Iterable[Sample], scheme: Scheme) -> Scheme:
    """The scheme, with the parts that none of these faces has as lacking."""
    return scheme.seen_in({number for sample in samples for number in sample.classes})
