"""The class numberings in which label maps come, and how to tell them apart."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from data_prep.shapes import Labels, is_face
from data_prep.sources.files import File
from facialgan.errors import InputError
from facialgan.images import read_labels
from facialgan.labels import BACKGROUND, EYES, MOUTH, NOSE, SKIN

# The parts that make a face, in the order of painting: later ones cover earlier ones. All others are background.
FACE_PARTS = {
    "skin": SKIN,
    **dict.fromkeys(("l_brow", "r_brow", "l_eye", "r_eye"), EYES),
    "nose": NOSE,
    **dict.fromkeys(("mouth", "u_lip", "l_lip"), MOUTH),
}
_ORDERS = {
    "celebamask": "- skin nose eye_g l_eye r_eye l_brow r_brow l_ear r_ear mouth u_lip l_lip hair hat ear_r neck_l "
    "neck cloth",
    "bisenet": "- skin l_brow r_brow l_eye r_eye eye_g l_ear r_ear ear_r nose mouth u_lip l_lip neck neck_l cloth "
    "hair hat",
    "facialgan": "- l_eye mouth nose skin",
}
_TABLES = {
    numbering: np.array([(FACE_PARTS | {"eye_g": SKIN}).get(name, BACKGROUND) for name in order.split()], np.uint8)
    for numbering, order in _ORDERS.items()
}
PROBES = 24


def renumber(values: Labels, numbering: str) -> Labels:
    table = _TABLES[numbering]
    if values.max() >= len(table):
        raise InputError(f"its mask holds the value {values.max()}, which is no class in the {numbering} numbering")
    return table.take(values)


def settle_numbering(masks: Sequence[File], named: str) -> str:
    """The one numbering under which most of a sample of the maps show a face. A named one is checked likewise."""
    maps, faces, failure = 0, dict.fromkeys(_TABLES, 0), None
    for file in masks[:: max(len(masks) // PROBES, 1)]:
        try:
            values = read_labels(file.read(), file.name)
        except InputError as error:
            failure = error
            continue
        maps += bool(values.any())
        for numbering in faces:
            with suppress(InputError):
                faces[numbering] += is_face(renumber(values, numbering))
    if not maps:
        raise failure or InputError(f"The label maps, such as {masks[0].name}, are blank.")
    fitting = [numbering for numbering, count in faces.items() if 2 * count > maps]
    if named and fitting and named not in fitting:
        raise InputError(f"data.labels is {named}, but the label maps show faces only when read as {fitting[0]}.")
    if not named and len(fitting) != 1:
        raise InputError(
            f"The label maps, such as {masks[0].name}, do not settle how their classes are numbered. "
            f"Name it with --set data.labels=NAME: {', '.join(_TABLES)}."
        )
    return named or fitting[0]
