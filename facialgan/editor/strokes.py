"""What is painted on a face: a part's number for each pixel of the fine crop that a brush has changed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from facialgan.errors import InputError
from facialgan.labels import BACKGROUND, MOUTH, SKIN, Labels, Scheme
from facialgan.warping.anatomy import SIDE

UNPAINTED = 255


def runs(labels: Labels) -> list[int]:
    """A value and how often it repeats, and so on. A face takes a few kilobytes, so a page can keep its history."""
    flat = labels.ravel()
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    return np.column_stack([flat[starts], np.diff(np.r_[starts, len(flat)])]).ravel().tolist()


def painted(own: Labels, paint: Sequence[int], parts: int) -> Labels:
    values, lengths = paint[::2], paint[1::2]
    if len(values) != len(lengths) or sum(lengths) != SIDE**2 or not set(values) <= {*range(parts), UNPAINTED}:
        raise InputError(f"The painted mask must be {SIDE**2} classes from 0 to {parts - 1}.")
    layer = np.repeat(np.array(values, np.uint8), lengths).reshape(SIDE, SIDE)
    return np.where(layer == UNPAINTED, own, layer)


def paint_of(labels: Labels, own: Labels) -> list[int] | None:
    return runs(np.where(labels == own, np.uint8(UNPAINTED), labels)) if (labels != own).any() else None


def shared_outline(labels: Labels, own: Labels) -> float:
    """The share of the borders between `own`'s parts that `labels` has too, to the pixel."""
    same = labels == own
    kept = [
        (same[1:] & same[:-1])[own[1:] != own[:-1]],
        (same[:, 1:] & same[:, :-1])[own[:, 1:] != own[:, :-1]],
    ]
    return float(np.concatenate(kept).sum() / max(sum(map(len, kept)), 1))


def brushes(scheme: Scheme, parts: Sequence[str]) -> list[dict[str, Any]]:
    """For each brush, what it turns each part into, and the parts that are tinted while it is in hand.

    The scheme says what a part grows over, and what it leaves.
    """
    own = np.arange(len(scheme.parts), dtype=np.uint8)
    merged, features = scheme.merge(own), {name: scheme.numbers[name] for name in parts if name in scheme.numbers}
    shown = list(features.values())

    def brush(name: str, number: int, over: np.ndarray, *tinted: int) -> dict[str, Any]:
        return {"name": name, "colour": number, "becomes": np.where(over, number, own).tolist(), "shows": [*tinted]}

    found = [
        brush(name, number, scheme.under(number) | ((merged == MOUTH) & (merged[number] == MOUTH)), *shown)
        for name, number in features.items()
    ]
    found.append(brush("skin", SKIN, np.isin(own, shown), *shown))
    if "hair" in scheme.present:
        hair = scheme.numbers["hair"]
        found += [brush("hair", hair, scheme.under(hair), hair), brush("less hair", BACKGROUND, own == hair, hair)]
    return [
        *found,
        brush("more face", SKIN, merged == BACKGROUND, SKIN),
        brush("less face", BACKGROUND, own == SKIN, SKIN),
    ]
