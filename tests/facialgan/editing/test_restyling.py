"""A regional restyle of drawn faces, whose true labels stand in for a parser's. The generator is untrained."""

from functools import cache

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from data_prep.drawn import draw_face
from facialgan import FaceEditor
from facialgan.bundle import Bundle
from facialgan.config.model import ModelConfig
from facialgan.editing.request import TAKES, EditRequest
from facialgan.errors import InputError
from facialgan.images import labels_image
from facialgan.networks.parser import Parser
from facialgan.restyling.planes import spread
from facialgan.warping.anatomy import distance_to
from tests.retouched import SCHEME

SIZE, PHOTO = 128, 256  # the photo is finer than the generator
PARTS = SCHEME.numbers


@cache
def regional():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = ModelConfig(SIZE, 4, 8, architecture="layout")
        return FaceEditor(Bundle(config, ("female", "male"), Parser(64, 2, 2, SCHEME)).eval())


@cache
def drawn(seed):
    """With a grain that only the photo's own resolution holds."""
    picture, labels = draw_face(seed, PHOTO, merged=False)
    grain = np.random.default_rng(seed).integers(-6, 7, (PHOTO, PHOTO, 1))
    return np.clip(np.asarray(picture) + grain, 0, 255).astype(np.uint8), labels


def opened(seed, **options):
    pixels, labels = drawn(seed)
    return regional().open(
        Image.fromarray(pixels), EditRequest(aligned=True, source_mask=labels_image(labels), **options)
    )


def restyled(own, other=None, **options):
    reference = None if other is None else opened(other)
    return np.asarray(regional().edit(opened(own), reference=reference, **options).image).astype(int)


def part(seed, *names, inset=6):
    return distance_to(~np.isin(drawn(seed)[1], [PARTS[name] for name in names])) > inset


def colour(pixels, area):
    assert area.sum() > 20
    return pixels[area].mean(0)


def apart(a, b):
    return np.abs(a - b).max()


@cache
def pair():
    """One with much hair, and one with little of a far other colour, and far other skin."""
    seeds = sorted(range(40), key=lambda seed: part(seed, "hair").sum())
    return max(
        (
            (long, short)
            for long in seeds[-8:]
            for short in seeds[:16]
            if (part(long, "hair") & part(short, "hair")).sum() > 300
        ),
        key=lambda two: min(
            apart(*(colour(drawn(seed)[0], part(seed, name)) for seed in two))
            for name in ("hair", "skin", "background")
        ),
    )


def test_the_default_takes_the_hair_and_leaves_the_face_and_the_far_backdrop_to_the_bit():
    own, other = pair()[::-1]
    result, photo, reference = restyled(own, other), drawn(own)[0], drawn(other)[0]
    grown = part(other, "hair", inset=12) & part(own, "background", inset=0)
    assert apart(colour(result, grown), colour(reference, grown)) < 12
    middle = part(own, "eyes", "nose", "lips", "mouth", inset=2)
    assert np.array_equal(result[middle], photo[middle])
    assert np.array_equal(result, restyled(own, other, take=["hair"]))


def test_old_hair_goes_and_the_backdrop_takes_its_place():
    own, other = pair()
    vacated = part(own, "hair") & part(other, "background", inset=20)
    vacated[PHOTO * 3 // 4 :] = False
    beside = part(own, "background") & (distance_to(vacated) < 30)
    assert apart(colour(restyled(own, other), vacated), colour(drawn(own)[0], beside)) < 15


def test_a_lock_that_the_labels_miss_goes_with_the_old_hair():
    short = [seed for seed in range(1, 40, 2) if colour(drawn(seed)[0], part(seed, "hair", inset=3)).max() < 90]
    picture, labels = draw_face(short[0], PHOTO, merged=False)
    pixels, (top, left) = np.array(picture), np.argwhere(labels[:70] == PARTS["hair"]).min(0)
    row = top + int((labels[top:70, left] == PARTS["hair"]).argmax())
    lock = np.s_[row - 3 : row, left - 26 : left]
    wall, pixels[lock] = pixels[lock].astype(int), pixels[row, left + 4]
    options = {"aligned": True, "source_mask": labels_image(labels), "reference": opened(short[1])}
    result = np.asarray(regional().edit(Image.fromarray(pixels), **options).image)
    assert apart(result[lock][:, :12], wall[:, :12]) < 12 < 60 < apart(pixels[lock], wall)


def test_lent_hair_has_the_references_own_resolution():
    own, other = pair()[::-1]
    grown = part(other, "hair", inset=12) & part(own, "background", inset=0)
    fine = [
        np.abs(cv2.Laplacian(x[..., 1].astype(np.float32), -1))[grown].mean()
        for x in (restyled(own, other), drawn(other)[0])
    ]
    assert 0.5 < fine[0] / fine[1] < 1.3


@pytest.mark.parametrize(("take", "taken"), [("hair_colour", "hair"), ("skin", "skin"), ("backdrop", "background")])
def test_a_take_changes_its_own_region_and_no_other(take, taken):
    own, other = pair()
    result, photo = restyled(own, other, take=[take]), drawn(own)[0]
    goal = colour(drawn(other)[0], part(other, taken))
    assert apart(colour(result, part(own, taken)), goal) < 0.3 * apart(colour(photo, part(own, taken)), goal)
    for name in {"hair", "skin", "background"} - {taken}:
        kept = part(own, name, inset=14)
        assert kept.any() and apart(result[kept], photo[kept]) <= 2


def test_a_seeds_skin_stays_near_the_photos_own():
    tones = {seed: colour(drawn(seed)[0], part(seed, "skin")) for seed in range(20)}
    for seed in (min(tones, key=lambda n: tones[n].sum()), max(tones, key=lambda n: tones[n].sum())):
        assert apart(colour(restyled(seed, seed=5, take="skin"), part(seed, "skin")), tones[seed]) < 30


def test_makeup_colours_the_lips_and_leaves_the_skins_tone():
    own = pair()[0]
    pixels, labels = drawn(own)
    rouged = np.where((labels == PARTS["lips"])[..., None], pixels * (1, 0.55, 0.6), pixels).astype(np.uint8)
    reference = regional().open(Image.fromarray(rouged), EditRequest(aligned=True, source_mask=labels_image(labels)))
    result = np.asarray(regional().edit(opened(own), reference=reference, take="makeup").image)
    lips, skin = part(own, "lips", inset=1), part(own, "skin")
    assert apart(colour(result, lips), colour(rouged, lips)) < 0.4 * apart(colour(pixels, lips), colour(rouged, lips))
    assert apart(colour(result, skin), colour(pixels, skin)) < 1


@pytest.mark.parametrize("take", ["hair", "hair_colour", "skin", "all"])
def test_strength_runs_from_the_photo_to_the_whole_restyle(take):
    own, other = pair()
    moved = [np.abs(restyled(own, other, take=take, strength=s) - drawn(own)[0]).mean() for s in (0, 0.05, 0.5, 1)]
    assert moved[0] == 0 and moved[1] < 0.2 * moved[3] and moved[1] < moved[2] < moved[3]


def test_no_guess_at_a_domain_alters_a_face_but_asking_for_one_does():
    own, other = pair()
    female, male = (
        np.asarray(
            regional().edit(opened(own, source_domain=guess), reference=opened(other, source_domain=guess)).image
        )
        for guess in regional().domains
    )
    assert np.array_equal(female, male)
    turned, photo, skin = restyled(own, domain="male"), drawn(own)[0], part(own, "skin")
    assert (turned != photo)[skin].mean() > 0.3 and not (turned != photo)[part(own, "hair", "background")].any()
    assert apart(colour(turned, skin), colour(photo, skin)) < 4


def test_hair_is_painted_on_and_off_with_the_mask():
    own, other = pair()
    for seed, area, name in (
        (other, part(own, "hair", inset=0) & part(other, "background", inset=0), "hair"),
        (own, part(own, "hair", inset=0) & part(other, "background", inset=0), "background"),
    ):
        photo, labels = drawn(seed)
        result = restyled(seed, mask=labels_image(np.where(area, np.uint8(PARTS[name]), labels)))
        inner, goal = distance_to(~area) > 8, colour(photo, part(seed, name))
        assert apart(colour(result, inner), goal) < 0.4 * apart(colour(photo, inner), goal)
        assert np.array_equal(result[part(seed, "nose", inset=0)], photo[part(seed, "nose", inset=0)])


def test_a_cut_outs_outline_follows_the_new_hair():
    for own, other in (pair(), pair()[::-1]):
        pixels, labels = drawn(own)
        cut_out = Image.fromarray(np.dstack([pixels, np.uint8(255) * (labels > 0)]))
        result = regional().edit(cut_out, aligned=True, source_mask=labels_image(labels), reference=opened(other)).image
        alpha, high = np.asarray(result)[..., 3], np.arange(PHOTO)[:, None] < PHOTO * 3 // 4
        assert alpha[part(other, "hair", inset=12) & high].mean() > 250
        assert alpha[part(other, "background", inset=20) & high].mean() < 5


def test_a_reshape_moves_the_pixels_of_a_restyled_face_as_of_any_other():
    own, other = pair()
    mouth = distance_to(part(own, "lips", inset=0)) < 3
    both, reshaped = restyled(own, other, scale={"mouth": 1.3}), restyled(own, scale={"mouth": 1.3})
    assert apart(both[mouth], reshaped[mouth]) <= 1 < apart(reshaped[mouth], drawn(own)[0][mouth])


def test_a_model_that_cannot_tell_regions_apart_says_so(editor):
    assert (regional().takes, editor.takes) == (TAKES, ("all",))
    with pytest.raises(InputError, match="cannot tell regions apart"):
        editor.prepare(EditRequest(seed=1, take=["hair"]))
    with pytest.raises(InputError, match="'hat' cannot be taken"):
        regional().prepare(EditRequest(seed=1, take=["hat"]))


@settings(max_examples=12)
@given(st.integers(0, 2**32 - 1), st.sets(st.sampled_from(TAKES), min_size=1), st.sets(st.sampled_from(sorted(PARTS))))
def test_any_take_of_a_seed_works_whatever_parts_a_face_lacks(seed, take, lacking):
    pixels, labels = drawn(0)
    mask = labels_image(np.where(np.isin(labels, [PARTS[name] for name in lacking]), np.uint8(0), labels))
    with np.errstate(all="raise", under="ignore"):
        image = regional().edit(Image.fromarray(pixels), aligned=True, source_mask=mask, seed=seed, take=[*take]).image
    assert image.size == (PHOTO, PHOTO) and np.asarray(image).std() > 5


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_spread_fills_any_hole_from_what_is_known_alone(height, width, seed):
    random = np.random.default_rng(seed)
    known = random.random((height, width)) < 0.1
    known[0, 0] = True
    values = np.where(known[..., None], random.uniform(0.4, 0.6, (height, width, 3)), 9).astype(np.float32)
    assert np.abs(spread(values, known, 2) - 0.5).max() < 0.101
