"""What one published iteration consumes."""

from typing import NamedTuple

import numpy as np

from facialgan import masks
from facialgan.labels import EYES, MOUTH, NOSE, Labels, Scheme
from facialgan.training.batches import Draw, Rows

MIN_OVERLAP = {EYES: 0.20, MOUTH: 0.34, NOSE: 0.38}
WINDOWS = {  # of the segmentation loss: top, bottom, left, right at 256 px
    EYES: [(90, 130, 65, 115), (90, 130, 140, 190)],
    MOUTH: [(175, 219, 88, 168)],
    NOSE: [(106, 180, 101, 155)],
}


class Guide(NamedTuple):
    """Where an update takes its styles from: images (N, 3, H, W), or noise (N, latent)."""

    first: Rows
    second: Rows  # for the diversity loss
    windows: Rows  # (N, parts, 4): empty where the segmentation loss does not look


class Batch(NamedTuple):
    image: Rows
    domain: Rows
    target_domain: Rows
    source: Rows  # the image's masks
    target: Rows  # the masks to follow
    edited: Rows  # (N, parts) bool
    latent: Guide
    reference: Guide


def draw(face: Draw) -> Batch:
    source = face.source
    target, edited, windows = published_edit(source.labels, face.donor.labels, face.iteration(), face.scheme)
    noise = face.random.standard_normal((2, face.config.model.latent), np.float32)
    latent = Guide(noise[0], noise[1], windows[0])
    reference = Guide(face.reference.image, face.second_reference.image, windows[1])
    return Batch(source.image, source.domain, face.reference.domain, source.labels, target, edited, latent, reference)


def published_edit(
    labels: Labels, donor: Labels, iteration: np.random.Generator, scheme: Scheme
) -> tuple[Labels, np.ndarray, np.ndarray]:
    """One part, borrowed if the donor's lies near enough; its flag; and its window for each of the two guides."""
    part = int(iteration.choice([part for part in scheme.editable.values() if part in WINDOWS]))
    edited = np.equal(list(scheme.features.values()), part)
    windows = np.rint(iteration.choice(np.array(WINDOWS[part]), 2) * len(labels) / 256).astype(np.int64)
    fits = masks.overlap(labels == part, donor == part) > MIN_OVERLAP[part]
    return (
        masks.redraw(labels, part, donor == part, scheme) if fits else labels,
        edited,
        windows[:, None] * edited[:, None],
    )
