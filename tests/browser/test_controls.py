"""Each control does what the same option does in Python."""

import re

import numpy as np
import pytest

from facialgan.editing.request import TAKES
from facialgan.editor.server import serving
from facialgan.editor.studio import Studio
from facialgan.labels import BACKGROUND, EYES, MOUTH
from tests.browser.tab import decoded
from tests.group_photo import HALVES


@pytest.fixture
def full_tab(open_tab, full_address):
    return open_tab(full_address)


def in_python(studio, **options):
    return studio.editor.edit(studio.shelf.get("sample.png").upload.first, **options).image


def test_every_part_has_its_sliders(full_tab, full_studio):
    tab, parts = full_tab, full_studio.editor.parts
    for part in parts:
        tab.slide(f"{part.title()} size", 1.2)
    tab.get_by_label("More of the nose").click()
    tab.slide("Nose width", 0.8)
    tab.slide("Nose down", 0.01)
    tab.slide("Open mouth", 0.5)
    options = {"scale": dict.fromkeys(parts, 1.2) | {"nose": (0.8, 1.2)}, "shift": {"nose": (0, 0.01)}}
    assert np.array_equal(tab.download(), in_python(full_studio, **options, open_mouth=0.5))


def test_glasses_come_off_a_face_that_wears_them(open_tab, full_studio):
    face, labels = full_studio.sample
    spectacled = labels.copy()
    spectacled[110:136, 66:190] = full_studio.editor.scheme.numbers["glasses"]
    studio = Studio(full_studio.editor, (face, np.where(labels == EYES, labels, spectacled)))
    with serving(studio) as address:
        tab = open_tab(address)
        original = tab.picture()
        tab.check("#glasses")
        assert tab.picture() != original
        assert np.array_equal(tab.download(), in_python(studio, remove=["glasses"]))


def test_every_take_and_the_strength_are_controls(full_tab, full_studio):
    tab = full_tab
    tab.show("style")
    tab.choose("style", 1)
    tab.choose("take", "hair")
    assert tab.chosen("take") == ["hair"]  # the default, and the last one stays
    for word in TAKES[1:]:
        tab.choose("take", word)
        assert tab.chosen("take") == ([word] if word == "all" else list(TAKES[: TAKES.index(word) + 1]))
    for word in ("skin", "hair_colour"):
        tab.choose("take", word)
    whole = tab.download()
    tab.slide("Strength", 0.4)
    weaker = tab.download()
    assert np.array_equal(weaker, in_python(full_studio, seed=1, take=["skin", "hair_colour"], strength=0.4))
    assert not np.array_equal(weaker, in_python(full_studio, seed=1, strength=0.4))
    assert not np.array_equal(weaker, whole)


def test_a_part_is_dragged_as_far_as_the_pointer_goes(full_tab):
    tab = full_tab
    original = tab.picture()
    tab.check("#moving")
    side, nose = tab.locator("#result").bounding_box()["width"], tab.get_by_label("Move the nose")
    box = nose.bounding_box()
    tab.drag("[aria-label='Move the nose']", (0.5, 0.5), (0.5 + 0.02 * side / box["width"], 0.5))
    nose.press("ArrowUp")
    right, down = map(float, re.search(r"--shift=nose=(\S+),(\S+)", tab.command()).groups())
    assert (right, down) == pytest.approx((0.02, -0.002), abs=0.0015)
    assert nose.bounding_box()["x"] == pytest.approx(box["x"] + 0.02 * side, abs=1)
    assert tab.picture() != original
    assert tab.input_value("#compare") == "0"


def test_hair_is_painted_on_and_off(full_tab, full_studio):
    tab, hair = full_tab, full_studio.editor.scheme.numbers["hair"]
    original, own = tab.picture(), tab.mask()
    top, bottom = np.flatnonzero(own[:, 128] == hair)[[0, -1]]
    for brush, row in (("hair", bottom + 3), ("less hair", top + 2)):
        tab.paint(brush, [(0.45, row / 256), (0.55, row / 256)])
    assert tab.mask()[[bottom + 3, top + 2], 128].tolist() == [hair, BACKGROUND]
    assert tab.picture() != original


def test_at_100_percent_the_screen_has_the_pixels_of_the_download(open_tab):
    tab = open_tab(device_scale_factor=2)
    tab.add_group()
    tab.choose("framing", "whole")
    original = decoded(tab.picture())
    for face in (1, 2):
        tab.choose("face", face)
        tab.slide("Eyes size", 1.5)
    assert all((decoded(tab.picture())[half] != original[half]).any() for half in HALVES)
    tab.choose("framing", "pixels")
    edited = tab.download()
    assert np.array_equal(decoded(tab.picture()), edited)
    assert tab.locator("#result").bounding_box()["width"] == edited.shape[1] / 2

    tab.hover("#outcome")
    for _ in range(10):
        tab.mouse.wheel(0, -300)
    tab.get_by_text("800%").wait_for()
    middle = tab.picture()
    for _ in range(3):
        tab.drag("#outcome", (0.1, 0.1), (0.9, 0.9))
    corner = decoded(tab.picture())
    assert tab.picture() != middle
    assert np.array_equal(corner, edited[: corner.shape[0], : corner.shape[1]])


def test_the_keyboard_paints_erases_and_undoes(tab):
    original = tab.mask()
    tab.focus("#mask")
    for key in [*["ArrowDown"] * 18, "2", "]", "Space", "Shift+ArrowRight"]:
        tab.keyboard.press(key)
    assert original[116, 64] != MOUTH == tab.mask()[116, 64]
    tab.focus("#mask")
    tab.keyboard.press("4")
    tab.keyboard.press("Space")
    assert tab.mask()[116, 64] != MOUTH
    while tab.is_enabled("#undo"):
        tab.keyboard.press("Control+z")
    assert np.array_equal(tab.mask(), original)
