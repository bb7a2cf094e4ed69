"""Merging CelebAMask-HQ's one file for each part into a label map.

Those files are nearly all black, yet decoding the nine of a face takes longer than everything else together. So only
the rows that hold something are decoded.
"""

import struct
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from PIL import Image
from zlib_ng import zlib_ng  # 20 times as quick as zlib on long runs of one byte

from data_prep.shapes import Labels
from data_prep.sources.numbering import FACE_PARTS
from facialgan.errors import InputError
from facialgan.images import read_shape

_HEADER = struct.Struct(">16sIIBB3sI")
_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_MODES = {0: "L", 2: "RGB"}
_LARGEST = 4096
_SUB = 1  # the last of PNG's filters that do not look at the row above


class Band(NamedTuple):
    """Some rows of a picture, all others of which are black."""

    rows: Image.Image
    top: int
    height: int  # of the whole picture


def merge_parts(parts: Mapping[str, tuple[str, bytes]]) -> Labels:
    """`parts` holds the name and the bytes of the file for one or more of FACE_PARTS."""
    bands = {part: read_band(parts[part][1], parts[part][0]) for part in FACE_PARTS if part in parts}
    if len(shapes := {(band.height, band.rows.width) for band in bands.values()}) > 1:
        raise InputError("its part files differ in size")
    labels = np.zeros(shapes.pop(), np.uint8)
    for part, band in bands.items():
        if box := band.rows.getbbox():
            left, top, right, bottom = box
            values = np.asarray(band.rows.crop(box))
            labels[band.top + top : band.top + bottom, left:right][values > values.max() // 2] = FACE_PARTS[part]
    return labels


def read_band(data: bytes, name: str) -> Band:
    try:
        if band := _plain_band(data):
            return band
    except (struct.error, zlib_ng.error, ValueError):  # type: ignore[misc]  # the stub has no base class for it
        pass  # the general reader says what is wrong
    shape = read_shape(data, name)
    return Band(shape, 0, shape.height)


def _plain_band(data: bytes) -> Band | None:
    """For a PNG as the dataset has them: 8 bits deep, not interlaced, and with nothing but pixels in it."""
    start, width, height, depth, colour, methods, crc = _HEADER.unpack_from(data)
    plain = start == _START and crc == zlib_ng.crc32(data[12:29]) and depth == 8 and methods == bytes(3)
    if not plain or colour not in _MODES or not 0 < min(width, height) <= max(width, height) <= _LARGEST:
        return None
    at, pieces = _HEADER.size, []
    while (chunk := struct.unpack_from(">I4s", data, at))[1] == b"IDAT":
        pieces.append(data[at + 8 : at + 8 + chunk[0]])
        at += chunk[0] + 12
    mode, inflater = _MODES[colour], zlib_ng.decompressobj()
    stride = 1 + width * len(mode)
    raw = inflater.decompress(b"".join(pieces), height * stride + 1)
    if chunk[1] != b"IEND" or not inflater.eof:
        return None
    lines = np.frombuffer(raw, np.uint8).reshape(height, stride)  # each starts with the number of its filter

    # A line of zeros is black if the one above is, and in any case if its filter does not look up.
    used = np.flatnonzero(lines[:, 1:].max(1))
    top, last = (int(used[0]), int(used[-1])) if len(used) else (0, 0)
    black = np.flatnonzero(lines[last + 1 :, 0] <= _SUB)
    bottom = last + 1 + int(black[0]) if len(black) else height
    rows = Image.frombytes(mode, (width, bottom - top), zlib_ng.compress(lines[top:bottom].data, 0), "zip", mode)
    return Band(rows.getchannel("G" if mode == "RGB" else "L"), top, height)
