import numpy as np
import pytest

from data_prep.drawn import Person, draw_face, draw_person
from data_prep.shapes import classes_in, doubts, resize_labels
from facialgan import masks
from facialgan.labels import FIVE, MOUTH


@pytest.mark.parametrize("size", [32, 64])
def test_every_face_has_all_parts_in_celeba_framing(size):
    maps = [draw_face(seed, size)[1] for seed in range(100)]
    assert [(doubts(labels, FIVE), len(classes_in(labels))) for labels in maps] == [((), 5)] * 100


def test_a_seed_is_the_same_face_at_any_size():
    (small, labels), (large, fine) = draw_face(3, 64), draw_face(3, 512)
    assert np.abs(np.asarray(large.reduce(8), float) - np.asarray(small)).mean() < 3
    for part in FIVE.features.values():
        assert masks.overlap(labels == part, resize_labels(fine, 64) == part) > 0.44


def test_a_drawn_smile_is_what_the_smile_edit_makes():
    for seed in range(8):
        neutral, smiling = (
            draw_person(Person.from_seed(seed), smile, np.random.default_rng(seed), 128)[1] for smile in (False, True)
        )
        edited = masks.overlap(masks.smile(neutral, 1) == MOUTH, smiling == MOUTH)
        assert edited > 0.44 > masks.overlap(neutral == MOUTH, smiling == MOUTH)


def test_the_ordinary_reader_takes_them(clean):
    assert (clean.domains, clean.identities, clean.smiles, clean.masks) == (("female", "male"), 8, True, "given")
    assert sum(clean.splits.values()) == 48
