"""Encoded faces wait on disk until all are known and their order can be settled, so memory holds no pixels."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from data_prep.decoding import Decoded
from data_prep.shapes import Labels
from facialgan.data.manifest import UNKNOWN
from facialgan.images import labels_image


@dataclass(slots=True, eq=False)
class Sample:
    """A face in a spool file, and what the shards will say about it."""

    spool: Path
    at: int
    image_bytes: int
    labels_bytes: int
    digest: bytes  # of the stored pixels and labels
    origin: bytes
    side: int
    doubts: tuple[str, ...]
    domain: str
    name: str = ""
    split: str = ""
    smile: int = UNKNOWN
    identity: str = ""

    def encoded(self) -> tuple[bytes, bytes]:
        with self.spool.open("rb") as stream:
            stream.seek(self.at)
            return stream.read(self.image_bytes), stream.read(self.labels_bytes)

    def decoded(self) -> tuple[Image.Image, Labels]:
        image, labels = (Image.open(io.BytesIO(data)) for data in self.encoded())
        return image, np.asarray(labels)


def spool_face(face: Decoded, spool: Path) -> Sample:
    """The picture becomes a PPM file: PNG would save two fifths of the space, at 70 times the cost of writing."""
    image = b"P6\n%d %d\n255\n" % face.image.size + face.image.tobytes()
    labels = io.BytesIO()
    labels_image(face.labels).save(labels, "PNG", compress_level=1, bits=8)
    digest = hashlib.sha256(image)
    digest.update(face.labels.tobytes())
    with spool.open("ab") as stream:
        at, lengths = stream.tell(), (stream.write(image), stream.write(labels.getvalue()))
    return Sample(spool, at, *lengths, digest.digest()[:16], face.origin, face.side, face.doubts, face.domain)
