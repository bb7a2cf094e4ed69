"""Which mask, or which row of a table, belongs to which image."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from os.path import commonprefix

from data_prep.sources.files import path_parts
from facialgan.images import SUFFIXES

IMAGE_FOLDERS = frozenset({"image", "images", "img", "imgs", "photos", "celeba-hq-img"})
MASK_FOLDERS = frozenset({"label", "labels", "label_maps", "mask", "masks", "seg", "segmentation", "segmentations"})
MASK_ENDING = re.compile(r"[_.-](mask|label|labels|seg|parsing)$")
AMBIGUOUS = -1

Parts = tuple[str, ...]


def match(images: Sequence[str], others: Sequence[str]) -> dict[int, int]:
    """For the position of each image that has a partner, the partner's position, or AMBIGUOUS if several fit.

    Paths fit if one ends with the other, leaving aside folders such as `images` and `masks` and those that a whole
    side shares. Longer agreement wins; then the whole name, the name without its extension, and its number.
    """
    sides = [own_parts(images), own_parts(others)]
    free = [set(range(len(side))) for side in sides]
    result: dict[int, int] = {}
    for depth in range(min(max(map(len, side), default=0) for side in sides), 0, -1):
        for form in (str, stem, bare):
            ours, theirs = (_grouped(side, left, depth, form) for side, left in zip(sides, free, strict=True))
            for key in ours.keys() & theirs.keys():
                here, there = ours[key], theirs[key]
                if all(len(sides[0][n]) > depth for n in here) and all(len(sides[1][n]) > depth for n in there):
                    continue  # they lie in different folders
                result |= dict.fromkeys(here, there[0] if len(here) == len(there) == 1 else AMBIGUOUS)
                free[0].difference_update(here)
                free[1].difference_update(there)
    return result


def own_parts(names: Sequence[str]) -> list[Parts]:
    """Each path without the folders that say nothing about it."""
    roles = IMAGE_FOLDERS | MASK_FOLDERS
    paths = [(*(part for part in path[:-1] if part not in roles), *path[-1:]) for path in map(path_parts, names)]
    shared = len(commonprefix(list({path[:-1] for path in paths})))  # noqa: RUF071
    return [path[shared:] for path in paths]


def stem(name: str) -> str:
    head, _, suffix = name.rpartition(".")
    return head if head and suffix in SUFFIXES else name


def bare(name: str) -> str:
    """Spreadsheets drop leading zeros and curl apostrophes, and CelebAMask-HQ adds zeros."""
    name = MASK_ENDING.sub("", stem(name)).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return str(int(name)) if name.isdecimal() else name


def _grouped(paths: list[Parts], free: set[int], depth: int, form: Callable[[str], str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for n in free:
        if len(path := paths[n]) >= depth:
            groups["/".join((*path[-depth:-1], form(path[-1])))].append(n)
    return groups
