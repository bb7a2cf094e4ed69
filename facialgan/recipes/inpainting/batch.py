"""What one inpainting iteration consumes, and the random changes of shape that the generator learns to follow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facialgan import masks
from facialgan.data.manifest import UNKNOWN
from facialgan.labels import MOUTH, Labels, Scheme
from facialgan.recipes.inpainting.augmentation import DRAWS
from facialgan.training.batches import Draw, Rows

# A source's style is from noise; or it is the reference's, read in the source's own domain (as an edit does by
# default), in any domain, or in the reference's.
GUIDE_ODDS = (0.25, 0.15, 0.1, 0.5)
SOURCE_ODDS, REFERENCE_ODDS = (0.3, 0.4, 0.2, 0.1), (0.1, 0.2, 0.3, 0.4)  # of editing none, one, two or three parts
PLAIN_SMILE = 0.6  # a smile of more than this amount, either way, should show


class Painting(NamedTuple):
    image: Rows
    domain: Rows
    smile: Rows  # 1, 0 or UNKNOWN
    source: Rows  # the masks before the edit
    target: Rows  # the masks to follow
    edited: Rows  # (N, parts) bool
    target_domain: Rows


class Batch(NamedTuple):
    restyled: Painting  # a source, in the reference's style or in one from noise
    rebuilt: Painting  # the reference, whose "edit" is from a changed mask to its own
    target_smile: Rows  # of the restyled
    style_image: Rows  # the reference, mirrored half the time so that its style holds no pose
    latent_guided: Rows  # (N,) bool
    latent: Rows
    augmentation: Rows  # (N, DRAWS)


def draw(face: Draw) -> Batch:
    source, reference, random, scheme = face.source, face.reference, face.random, face.scheme
    target, edited, smile = free_edit(source.labels, face.donor.labels, source.smile, SOURCE_ODDS, random, scheme)
    changed, undone, _ = free_edit(
        reference.labels, face.second_reference.labels, reference.smile, REFERENCE_ODDS, random, scheme
    )
    guide = random.choice(len(GUIDE_ODDS), p=GUIDE_ODDS)
    domain = (reference, source, face.donor, reference)[guide].domain
    return Batch(
        Painting(source.image, source.domain, source.smile, source.labels, target, edited, domain),
        Painting(
            reference.image, reference.domain, reference.smile, changed, reference.labels, undone, reference.domain
        ),
        target_smile=UNKNOWN if source.smile == UNKNOWN else smile,
        style_image=reference.image[..., :: (-1, 1)[random.integers(2)]],
        latent_guided=guide == 0,
        latent=random.standard_normal(face.config.model.latent, np.float32),
        augmentation=random.uniform(-1, 1, DRAWS).astype(np.float32),
    )


def free_edit(
    labels: Labels, donor: Labels, smiles: int, odds: Sequence[float], random: np.random.Generator, scheme: Scheme
) -> tuple[Labels, np.ndarray, int]:
    """Some parts, each borrowed, scaled and moved, or made to smile; and the flags of those that changed.

    `odds` are those of each number of parts. A face that `smiles` can only lose its smile, and any other only gain one:
    the last result is 0 or 1 if that was done, and else UNKNOWN.
    """
    chosen = random.permutation(len(scheme.editable)) < random.choice(len(odds), p=odds)
    target, smile = labels, UNKNOWN
    for part, choose in zip(scheme.editable.values(), chosen, strict=True):
        if not (choose and (labels == part).any()):
            continue
        kind = random.random()
        if part == MOUTH and kind > 0.5:
            amount = random.uniform(PLAIN_SMILE, 1) * (-1 if smiles == 1 else 1)
            target, smile = masks.smile(target, amount, scheme), int(amount > 0)
        elif kind < (0.25 if part == MOUTH else 0.5) and (donor == part).any():
            target = masks.redraw(target, part, donor == part, scheme)
        else:
            scale = random.triangular(masks.SCALE_RANGE[0], 1, masks.SCALE_RANGE[1])
            right, down = random.triangular(masks.SHIFT_RANGE[0], 0, masks.SHIFT_RANGE[1], 2)
            target = masks.transform(target, part, scale, (right, down), scheme)
    changed = labels != target
    touched = {*labels[changed].tolist(), *target[changed].tolist()}
    return target, np.array([part in touched for part in scheme.features.values()]), smile
