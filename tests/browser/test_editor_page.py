import shlex
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from data_prep.drawn import draw_face
from facialgan import FaceEditor
from facialgan.editor.server import serving
from facialgan.editor.studio import Studio
from facialgan.labels import MOUTH
from flows.bench.browser import NoBrowser, chromium, drag, settle
from tests.tiny_model import tiny_model

CHIN = [(0.4, 0.9), (0.5, 0.92), (0.6, 0.9)]


@pytest.fixture(scope="module")
def browser():
    with ExitStack() as stack:
        try:
            yield stack.enter_context(chromium())
        except NoBrowser as error:
            pytest.skip(str(error))


@pytest.fixture(scope="module")
def studio():
    return Studio(FaceEditor.load(tiny_model()), draw_face(3, 128), str(tiny_model()))


@pytest.fixture(scope="module")
def address(studio):
    with serving(studio) as address:
        yield address


@pytest.fixture
def tab(browser, address):
    """Opens tabs, none of which may raise an error or call another host."""
    pages, errors, requests = [], [], []

    def open_tab(**options):
        pages.append(page := browser.new_page(**{"viewport": {"width": 1360, "height": 860}, **options}))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        settle(page)
        return page

    yield open_tab
    for page in pages:
        page.close()
    assert not errors
    assert all(url.startswith((address.partition("?")[0], "data:", "blob:")) for url in requests)


def picture(page):
    settle(page)
    return page.get_attribute("#result", "src")


def upload(page, slot, file, seed):
    draw_face(seed, 200)[0].save(file)
    page.check("#aligned")
    page.set_input_files(f"#{slot}-file", file)
    page.locator(f"[data-slot={slot}] span").get_by_text(file.name).wait_for()
    settle(page)


def download(page, name, folder):
    with page.expect_download() as pending:
        page.click(f"[data-download='{name}']")
    pending.value.save_as(folder / name)
    return np.asarray(Image.open(folder / name))


def replay(page, folder):
    program, *arguments = shlex.split(page.text_content("#command"))
    subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd=folder, check=True)
    return np.asarray(Image.open(folder / "replayed.png"))


def test_upload_paint_undo_restyle_download_and_replay(tab, tmp_path):
    page = tab()
    sample = picture(page)
    upload(page, "source", tmp_path / "my <b>photo; 1.png", seed=0)
    original = picture(page)
    assert original != sample

    drag(page, CHIN)
    painted = picture(page)
    assert painted != original
    page.click("#undo")
    assert picture(page) == original
    assert page.is_disabled("#undo")
    page.click("#redo")
    assert picture(page) == painted

    page.get_by_role("radio", name="Style 2").check()
    seeded = picture(page)
    upload(page, "reference", tmp_path / "-style.png", seed=1)
    assert len({painted, seeded, picture(page)}) == 3
    page.select_option("#second", "3")
    page.get_by_role("slider", name="blend").fill("0.3")
    page.get_by_role("slider", name="nose size").fill("1.4")
    page.locator("input[name=domain]:not(:checked)").click()
    settle(page, thumbnails=True)

    edited, mask = download(page, "edited.png", tmp_path), download(page, "mask.png", tmp_path)
    assert edited.shape == (200, 200, 3)
    assert mask[184, 100] == MOUTH
    assert np.array_equal(replay(page, tmp_path), edited)

    page.click("#reset")
    assert picture(page) == original
    page.set_input_files("#mask-file", tmp_path / "mask.png")
    page.wait_for_selector("body:not(.waiting)")
    assert np.array_equal(download(page, "mask.png", tmp_path), mask)


def test_an_unaligned_photo_replays_too(browser, shared, tmp_path, monkeypatch):
    monkeypatch.setenv("FACIALGAN_DETECTOR", str(shared / "models/yunet.onnx"))
    with zipfile.ZipFile(shared / "data/portraits.zip") as files:
        (tmp_path / "me.jpg").write_bytes(files.read(next(name for name in files.namelist() if name.endswith("jpg"))))
    with serving(Studio(FaceEditor.load(tiny_model()), draw_face(3, 128), str(tiny_model()))) as address:
        page = browser.new_page()
        page.goto(address)
        settle(page)
        page.set_input_files("#source-file", tmp_path / "me.jpg")
        page.get_by_text("me.jpg", exact=True).wait_for()
        drag(page, CHIN)
        settle(page)
        edited = download(page, "edited.png", tmp_path)
        download(page, "mask.png", tmp_path)
        assert 0 < (edited != Image.open(tmp_path / "me.jpg")).any(2).mean() < 0.3
        assert np.array_equal(replay(page, tmp_path), edited)
        page.close()


def test_the_keyboard_paints_erases_and_undoes(tab, tmp_path):
    page = tab()
    original = download(page, "mask.png", tmp_path)
    page.focus("#mask")
    for key in [*["ArrowDown"] * 18, "2", "]", "Space", "Shift+ArrowRight"]:
        page.keyboard.press(key)
    assert original[116, 64] != MOUTH == download(page, "mask.png", tmp_path)[116, 64]
    page.focus("#mask")
    page.keyboard.press("4")
    page.keyboard.press("Space")
    assert download(page, "mask.png", tmp_path)[116, 64] != MOUTH
    while page.is_enabled("#undo"):
        page.keyboard.press("Control+z")
    assert np.array_equal(download(page, "mask.png", tmp_path), original)


def test_a_finger_paints_on_a_phone(tab):
    page = tab(viewport={"width": 375, "height": 740}, has_touch=True, is_mobile=True)
    original, box = picture(page), page.locator("#mask").bounding_box()
    touch = page.context.new_cdp_session(page)
    for kind, share in (("touchStart", 0.95), ("touchMove", 0.9), ("touchMove", 0.8), ("touchEnd", None)):
        points = [{"x": box["x"] + box["width"] / 2, "y": box["y"] + share * box["height"]}] if share else []
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert picture(page) != original
    assert page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, 375]


def test_two_tabs_do_not_mix_and_outlive_their_photos(tab, studio, tmp_path):
    first, second = tab(), tab()
    upload(first, "source", tmp_path / "first.png", seed=0)
    drag(first, CHIN)
    painted = picture(first)
    upload(second, "source", tmp_path / "second.png", seed=1)
    second.get_by_role("radio", name="Style 1").check()
    settle(second, thumbnails=True)
    settle(first, thumbnails=True)
    studio.shelf.drop_idle(seconds=0)
    first.click("#undo")
    first.click("#redo")
    assert picture(first) == painted != picture(second)


def test_a_dropped_file_that_is_no_photo_is_named_and_loses_nothing(tab):
    page = tab()
    drag(page, CHIN)
    painted = picture(page)
    transfer = page.evaluate_handle("new DataTransfer()")
    transfer.evaluate("transfer => transfer.items.add(new File(['text'], '<i>notes.png'))")
    page.dispatch_event("#mask", "drop", {"dataTransfer": transfer})
    page.get_by_text("<i>notes.png cannot be read").wait_for()
    assert picture(page) == painted
