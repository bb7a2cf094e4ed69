"""The result is what was asked for."""

import zipfile

import numpy as np
from PIL import Image

from facialgan import FaceEditor
from facialgan.editing.detection import Detector
from facialgan.editor.server import serving
from facialgan.editor.studio import Studio
from facialgan.labels import MOUTH
from flows.bench.browser import settle
from tests.browser.tab import EYE, decoded
from tests.group_photo import group_photo
from tests.tiny_model import tiny_model


def test_every_kind_of_edit_downloads_and_replays(tab):
    original = tab.add("photo", "my <b>photo; 1.png")
    tab.slide("Eyes size", 1.4)
    tab.paint()
    pictures = {original, tab.picture(), tab.add("reference", "-style.png", seed=1)}
    tab.select_option("#second", label="Style 3")
    tab.slide("Blend", 0.3)
    tab.choose("domain", "male")
    assert len({*pictures, tab.picture()}) == 4
    edited = tab.download()
    assert "--domain male" in tab.command()
    assert edited.shape == (200, 200, 3)
    assert np.array_equal(tab.replay(), edited)
    tab.click("#reset")
    assert tab.picture() == original


def test_two_real_faces_replay_too(open_tab, studio, shared, tmp_path, monkeypatch):
    monkeypatch.setattr("facialgan.editing.locate.Detector", Detector)
    monkeypatch.setenv("FACIALGAN_DETECTOR", str(shared / "models/yunet.onnx"))
    with zipfile.ZipFile(shared / "data/odd-photos.zip") as files:
        photo = files.extract("cheek-to-cheek.jpg", tmp_path)
    with serving(Studio(FaceEditor.load(tiny_model()), studio.sample, studio.model)) as address:
        tab = open_tab(address)
        tab.set_input_files("#photo-file", photo)
        for face in (1, 2):
            tab.choose("face", face)
            tab.paint()
        edited = tab.download()
        assert 0 < (edited != Image.open(photo)).any(2).mean() < 0.3
        assert np.array_equal(tab.replay(), edited)


def test_a_reference_that_comes_before_the_photo_gives_it_its_look(tab, studio):
    tab.add("reference", "style.png", seed=1)
    tab.add("photo", "me.png")
    expected = studio.editor.edit(tab.folder / "me.png", reference=tab.folder / "style.png", aligned=True)
    assert np.array_equal(tab.download(), expected.image)


def test_changes_made_before_a_preview_returns_all_count_and_only_the_latest_is_asked_for(tab):
    def change():
        tab.paint("mouth", [(0.5, 0.3), (0.52, 0.3)])
        tab.click("#undo")
        tab.show("shape")
        tab.slide("Eyes size", 1.4)
        tab.paint("mouth", [(0.4, 0.84), (0.5, 0.86)])

    with tab.previews_held() as waiting:
        change()
        assert len(waiting) == 1
    hurried, mask = tab.picture(), tab.mask()
    assert mask[38, 65] != MOUTH == mask[110, 64]
    assert "--scale=eyes=1.4,1.4" in tab.command()
    tab.click("#reset")
    tab.picture()
    change()
    assert tab.picture() == hurried


def test_a_saved_mask_goes_to_its_own_face_or_is_refused(tab):
    tab.add_group()
    tab.choose("face", 2)
    tab.paint()
    painted, file = tab.download(), tab.save_mask()
    assert not np.array_equal(painted, group_photo())
    tab.click("#undo")
    tab.choose("face", 1)
    tab.set_input_files("#mask-file", file)
    assert np.array_equal(tab.download(), painted)
    assert tab.chosen("face") == ["2"]

    tab.add("photo", "me.png")
    same_size = tab.save_mask()
    another = tab.add("photo", "another.png", seed=5)
    for mask, refusal in ((file, "a mask has the size of its photo"), (same_size, "not a mask of any face in another")):
        tab.set_input_files("#mask-file", mask)
        tab.get_by_text(refusal).wait_for()
        assert "facialgan" not in tab.inner_text("#message")
        assert tab.picture() == another


def test_the_command_makes_the_second_download_of_two(tab):
    tab.paint()
    first = tab.replay()
    tab.paint(path=[(1 - x, y) for x, y in EYE])
    second = tab.download()
    assert np.array_equal(tab.replay(), second)
    assert not np.array_equal(first, second)


def test_a_thumbnail_shows_what_its_click_gives(tab):
    tab.show("style")
    tab.select_option("#second", label="Style 3")
    tab.slide("Blend", 0.8)
    for style in (2, "null"):
        settle(tab.page, thumbnails=True)
        shown = tab.get_attribute(f"input[name=style][value='{style}'] + img", "src")
        tab.choose("style", style)
        assert np.array_equal(decoded(shown), decoded(tab.picture()))  # the sample is as small as a thumbnail


def test_only_the_next_file_is_an_aligned_crop_and_the_refusal_names_no_flag(tab):
    first = tab.add("photo", "first.png")
    assert not tab.is_checked("#aligned")
    tab.set_input_files("#photo-file", tab.drawn("second.png", seed=1))
    tab.get_by_text("second.png: no face was found").wait_for()
    assert "--" not in tab.inner_text("#message")
    assert tab.picture() == first


def test_more_styles_keeps_the_chosen_one_and_a_reference_can_be_removed(tab):
    original, styled = tab.picture(), tab.add("reference", "style.png", seed=1)
    tab.get_by_label("Remove style.png").click()
    assert (tab.picture(), tab.locator(".badge").count()) == (original, 0)
    tab.click("#undo")
    assert tab.picture() == styled != original

    tab.choose("style", 2)
    seeded = tab.picture()
    tab.click("#more-styles")
    assert (tab.chosen("style"), tab.picture()) == (["2"], seeded)
    assert [tab.get_by_role("radio", name=f"Style {seed}", exact=True).count() for seed in (1, 7)] == [0, 1]
