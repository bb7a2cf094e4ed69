"""CelebAMask-HQ as it is downloaded, alone or with StarGAN v2's `celeba_hq` folders."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from data_prep.sources.files import File, path_parts
from data_prep.sources.matching import stem
from data_prep.sources.plan import Item, Plan
from data_prep.sources.tables import Table, decode
from facialgan.errors import InputError
from facialgan.images import read_shape
from facialgan.labels import CELEBAMASK, Labels

# Part files overlap, and later ones cover earlier ones. The face comes last, so that it is as in the paper's masks.
PAINTING_ORDER = (
    *("neck", "cloth", "neck_l", "l_ear", "r_ear", "hair", "ear_r", "hat"),
    *("skin", "eye_g", "l_brow", "r_brow", "l_eye", "r_eye", "nose", "mouth", "u_lip", "l_lip"),
)
PART_FILE = re.compile(rf"(?:^|[/\\])(\d+)_({'|'.join(PAINTING_ORDER)})\.png$", re.I)
MAPPING = "CelebA-HQ-to-CelebA-mapping.txt"
FIRST_VAL, FIRST_TEST = 162771, 182638  # the official split, by a face's index in CelebA


def part_of(name: str) -> tuple[int, str] | None:
    """The face's number and the part's name, if this is a part file."""
    return (int(found[1]), found[2].lower()) if (found := PART_FILE.search(name)) else None


def merge_parts(files: Sequence[tuple[str, bytes]]) -> Labels:
    """One face's label map, from the names and the bytes of its part files."""
    shapes = {part[1]: read_shape(data, name) for name, data in files if (part := part_of(name))}
    if len(sizes := {shape.shape for shape in shapes.values()}) > 1:
        raise InputError("its part files differ in size")
    labels = np.zeros(sizes.pop(), np.uint8)
    for name in sorted(shapes, key=PAINTING_ORDER.index):
        labels[shapes[name]] = CELEBAMASK.classes.index(name)
    return labels


def read_celebamask(images: Sequence[File], parts: Sequence[File], files: Sequence[File]) -> Plan:
    masks = defaultdict(list)
    for file in parts:
        if part := part_of(file.name):
            masks[part[0]].append(file)
    mappings = (Table(f.name, decode(f.name, f.read())) for f in files if _last(f) == MAPPING.lower())
    mapping = next(mappings, None)
    if mapping and not {"idx", "orig_idx"} <= set(mapping.columns):
        raise InputError(f"{mapping.name} lacks the columns idx and orig_idx.")
    numbers = {stem(name): _number(number) for name, number in mapping.column("idx").items()} if mapping else {}

    if stargan := [file for file in images if _is_stargan(path_parts(file.name))]:
        if not mapping:
            raise InputError(f"StarGAN v2's pictures carry CelebA names. To find their masks, {MAPPING} is needed.")
        plan = Plan("StarGAN v2's celeba_hq with the masks of CelebAMask-HQ")
        faces = [(file, numbers.get(stem(_last(file)))) for file in stargan]
        splits = {}
    else:
        plan = Plan("CelebAMask-HQ")
        faces = [(file, _number(stem(_last(file)))) for file in images]
        indices = {stem(name): _number(n) for name, n in mapping.column("orig_idx").items()} if mapping else {}
        splits = {numbers[name]: _official_split(index) for name, index in indices.items() if index is not None}
    for file, number in faces:
        item = Item(file, f"{number}.jpg", tuple(masks.get(number, ()) if number is not None else ()))
        item.split = splits.get(number, "")
        if number is None:
            plan.skip(item, f"it is not listed in {MAPPING}" if stargan else "its name is not a CelebA-HQ number")
        else:
            plan.items.append(item)
    return plan


def _last(file: File) -> str:
    return path_parts(file.name)[-1]


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() else None


def _is_stargan(path: tuple[str, ...]) -> bool:
    return len(path) > 2 and path[-3] in ("train", "val") and path[-2] in ("female", "male")


def _official_split(index: int) -> str:
    return "train" if index < FIRST_VAL else "val" if index < FIRST_TEST else "test"
