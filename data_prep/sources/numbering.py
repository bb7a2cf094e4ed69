"""The class numberings in which label maps come, and how to tell them apart."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from data_prep.shapes import parts_in_place
from data_prep.sources.files import File
from facialgan.errors import InputError
from facialgan.images import read_labels
from facialgan.labels import CELEBAMASK, Labels

# For each numbering, the scheme in which its maps are stored, and its own order of that scheme's classes if it differs.
SCHEMES = {"celebamask": CELEBAMASK, "bisenet": CELEBAMASK, "facialgan": CELEBAMASK.of_masks}
_ORDERS = {
    "bisenet": (
        *("background", "skin", "l_brow", "r_brow", "l_eye", "r_eye", "eye_g", "l_ear", "r_ear", "ear_r", "nose"),
        *("mouth", "u_lip", "l_lip", "neck", "neck_l", "cloth", "hair", "hat"),
    )
}
PROBES = 24


def renumber(values: Labels, numbering: str) -> Labels:
    """To the classes of the numbering's scheme."""
    classes = SCHEMES[numbering].classes
    if values.max() >= len(classes):
        raise InputError(f"its mask holds the value {values.max()}, which is no class in the {numbering} numbering")
    if numbering not in _ORDERS:
        return values
    return np.array([classes.index(name) for name in _ORDERS[numbering]], np.uint8).take(values)


def settle_numbering(masks: Sequence[File], named: str) -> str:
    """The one numbering under which a sample of the maps clearly shows most of a face. A named one is checked too."""
    maps, parts, failure = 0, dict.fromkeys(SCHEMES, 0), None
    for file in masks[:: max(len(masks) // PROBES, 1)]:
        try:
            values = read_labels(file.read(), file.name)
        except InputError as error:
            failure = error
            continue
        maps += bool(values.any())
        for numbering, scheme in SCHEMES.items():
            with suppress(InputError):
                parts[numbering] += parts_in_place(renumber(values, numbering), scheme)
    if not maps:
        raise failure or InputError(f"The label maps, such as {masks[0].name}, are blank.")
    fitting = [numbering for numbering, count in parts.items() if count > max(maps, max(parts.values()) - maps / 2)]
    if named and fitting and named not in fitting:
        raise InputError(f"data.labels is {named}, but the label maps show faces only when read as {fitting[0]}.")
    if not named and len(fitting) != 1:
        raise InputError(
            f"The label maps, such as {masks[0].name}, do not settle how their classes are numbered. "
            f"Name it with --set data.labels=NAME: {', '.join(SCHEMES)}."
        )
    return named or fitting[0]
