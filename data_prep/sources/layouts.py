"""Telling from a source's files what kind of source it is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from os.path import commonprefix

from data_prep.shapes import classes_in
from data_prep.sources.attributes import add_attributes
from data_prep.sources.celebamask import part_of, read_celebamask
from data_prep.sources.files import File, path_parts
from data_prep.sources.matching import AMBIGUOUS, MASK_ENDING, MASK_FOLDERS, match, stem
from data_prep.sources.numbering import SCHEMES, settle_numbering
from data_prep.sources.plan import Item, Plan
from facialgan.config.data import DataConfig
from facialgan.errors import InputError
from facialgan.images import SUFFIXES, read_labels
from facialgan.labels import CELEBAMASK

PHOTOS = "photos without masks"


def survey(source: str, files: Sequence[File], outside: Sequence[File], config: DataConfig) -> Plan:
    """`outside` holds the files of `config.masks`."""
    pictures = [file for file in files if file.suffix in SUFFIXES]
    images = [file for file in pictures if not part_of(file.name)]
    if parts := [file for file in (*pictures, *outside) if part_of(file.name)]:
        plan = read_celebamask(images, parts, [file for file in (*files, *outside) if file.suffix == "txt"])
        if plan.layout != "CelebAMask-HQ" and not config.domain:
            config = replace(config, domain="folders")  # StarGAN v2's authors corrected some of CelebA's labels
    else:
        images, masks = _sort(images)
        if outside:
            masks = _sort(given := [file for file in outside if file.suffix in SUFFIXES])[1] or given
        if config.masks and not masks:
            raise InputError(f"data.masks is {config.masks}, which holds no masks.")
        plan = _read_label_maps(images, masks, config)
    if not images:
        raise InputError(f"{source} holds no pictures of faces (JPEG, PNG, WebP, TIFF or HEIC).")
    add_attributes(plan, [*files, *outside], config, model_knows_domain=plan.layout == PHOTOS)
    if plan.layout != PHOTOS and plan.items:
        if not any(item.masks for item in plan.items):
            raise InputError(f"No mask in {source} is named like a picture, such as {plan.items[0].image.name}.")
        for item in plan.items:
            if not item.masks:
                plan.skip(item, "no single mask is its own")
        plan.items = [item for item in plan.items if item.masks]
    return plan


def _read_label_maps(images: Sequence[File], masks: Sequence[File], config: DataConfig) -> Plan:
    plan = Plan("pictures with label maps" if masks else PHOTOS, [Item(file, file.name) for file in images])
    if masks and images:
        plan.numbering = settle_numbering(masks, config.labels)
        plan.scheme = SCHEMES[plan.numbering]
        plan.notes.append(f"The label maps are in the {plan.numbering} numbering.")
        pairs = match([file.name for file in images], [file.name for file in masks])
        for image, mask in pairs.items():
            if mask != AMBIGUOUS:
                plan.items[image].masks = (masks[mask],)
        used = set(pairs.values())
        if unused := [file.name for n, file in enumerate(masks) if n not in used]:
            plan.notes.append(f"{len(unused)} label maps belong to no picture, such as {unused[0]}.")
    return plan


def _sort(pictures: Sequence[File]) -> tuple[list[File], list[File]]:
    """Images and label maps. Files of one folder and kind go together: by their names, or else by a look at a few."""
    groups = defaultdict(list)
    for file in pictures:
        path = path_parts(file.name)
        groups[path[:-1], file.suffix, bool(MASK_ENDING.search(stem(path[-1])))].append(file)
    shared = len(commonprefix([folders for folders, _, _ in groups]))  # noqa: RUF071
    images, masks = [], []
    for (folders, suffix, marked), files in groups.items():
        named = marked or bool(MASK_FOLDERS.intersection(folders[shared:]))
        sample = files[:: max(len(files) // 3, 1)][:3]
        if named or (suffix in ("png", "bmp", "pgm") and 2 * sum(map(_is_label_map, sample)) > len(sample)):
            masks += files
        else:
            images += files
    return images, masks


def _is_label_map(file: File) -> bool:
    try:
        classes = classes_in(read_labels(file.read()))
    except InputError:
        return False
    return len(classes) > 2 and max(classes) < len(CELEBAMASK.classes)
