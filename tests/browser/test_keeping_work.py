"""Nothing that a user ordinarily does loses work."""

from contextlib import ExitStack

import httpx
import numpy as np
from PIL import Image

from facialgan.editor.server import serving
from facialgan.editor.studio import Studio
from flows.bench.browser import settle
from tests.group_photo import HALVES, group_photo

STORED = """async () => {
  const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const database = await result(indexedDB.open("facialgan-editor"));
  return (await result(database.transaction("pictures").objectStore("pictures").getAll())).map(({ name }) => name);
}"""


def test_work_and_its_history_return_after_a_reload_back_and_closing_until_they_are_deleted(open_tab):
    tab = open_tab()
    sample, original = tab.picture(), tab.add("photo", "me.png")
    tab.paint()
    edited = tab.add("reference", "style.png", seed=1)
    tab.reload()
    assert tab.picture() == edited
    tab.goto("about:blank")
    tab.go_back()
    assert tab.picture() == edited
    tab.close()

    tab = open_tab()
    assert tab.picture() == edited
    tab.click("#undo")
    tab.click("#undo")
    assert tab.picture() == original != edited
    assert {"me.png", "style.png"} <= set(tab.evaluate(STORED))

    tab.on("dialog", lambda dialog: dialog.accept())
    tab.show("files")
    tab.click("#forget")
    assert tab.picture() == sample
    assert tab.evaluate(STORED) == ["sample.png"]


def test_a_browser_that_cannot_keep_work_says_so_and_asks_before_leaving(tab):
    tab.evaluate("() => { IDBObjectStore.prototype.put = () => { throw new Error('full') } }")
    tab.slide("Eyes size", 1.5)
    tab.get_by_text("cannot keep your work").wait_for()
    tab.click("h1")  # a browser asks only in a page that has been touched
    with tab.expect_event("dialog") as asked:
        tab.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()


def test_a_second_tab_starts_from_a_copy_and_neither_overwrites_the_other(open_tab):
    first = open_tab()
    original = first.add("photo", "me.png")
    second = open_tab()
    assert second.picture() == original
    first.slide("Eyes size", 1.5)
    pictures = [first.picture(), second.add("photo", "another.png", seed=1)]
    first.reload()
    assert first.picture() == pictures[0] != pictures[1]
    first.close()
    second.close()
    assert {open_tab().picture(), open_tab().picture()} == set(pictures)


def test_dragging_on_the_result_moves_the_divider_with_the_pointer_and_nothing_else(tab):
    tab.add("photo", "me.png")
    tab.slide("Eyes size", 1.5)
    edited, pane = tab.picture(), tab.locator("#outcome").bounding_box()
    tab.drag("#outcome", (0.5, 0.5), (0.5 + 20 / pane["width"], 0.5))
    dragged = tab.locator("#divider").bounding_box()["x"]
    assert abs(dragged - (pane["x"] + pane["width"] / 2 + 20)) < 1.5
    tab.press("#compare", "PageUp")
    assert tab.locator("#divider").bounding_box()["x"] > dragged + 20
    assert tab.picture() == edited != tab.get_attribute("#before", "src")
    assert tab.inner_text("#photo-name") == "me.png"


def test_each_face_keeps_its_edit_and_the_picture_has_both(tab):
    tab.add_group()
    tab.slide("Eyes size", 1.5)
    first = tab.download()
    tab.choose("face", 2)
    assert tab.slider("Eyes size").input_value() == "1"
    tab.slide("Jaw size", 1.2)
    tab.paint()
    tab.choose("face", 1)
    tab.keyboard.press("2")
    tab.show("shape")
    assert (tab.chosen("face"), tab.slider("Eyes size").input_value()) == (["1"], "1.5")

    both, original = tab.download(), np.asarray(group_photo())
    assert [(first[half] != original[half]).any() for half in HALVES] == [True, False]
    assert [(both[half] != first[half]).any() for half in HALVES] == [False, True]
    assert np.array_equal(tab.replay(), both)
    tab.click("#undo")
    assert tab.chosen("face") == ["2"]


def test_a_dropped_file_has_visible_targets_and_can_be_undone(tab):
    tab.add("photo", "me.png")
    tab.slide("Eyes size", 1.5)
    edited = tab.picture()
    group_photo().save(file := tab.folder / "us.png")
    for place, photo, styles in (((0.75, 0.5), "me.png", 1), ((0.25, 0.5), "us.png", 0)):
        assert tab.drop(file, place) == ["Edit this photo", "Use as a reference"]
        assert tab.picture() != edited
        assert (tab.inner_text("#photo-name"), tab.locator(".badge").count()) == (photo, styles)
        tab.click("#message-undo")
        assert tab.picture() == edited

    tab.drop(file, (0.5, 0.5))  # between the targets
    assert tab.picture() == edited
    (notes := tab.folder / "<i>notes.png").write_text("text")
    tab.drop(notes, (0.25, 0.5))
    tab.get_by_text("<i>notes.png cannot be read").wait_for()
    assert tab.picture() == edited


def test_the_download_outlives_the_file_and_the_servers_copy(tab, studio):
    tab.add("photo", "me.png")
    tab.slide("Eyes size", 1.5)
    edited = tab.download()
    (tab.folder / "me.png").rename(tab.folder / "renamed.png")
    studio.shelf.drop_idle(seconds=0)
    assert np.array_equal(tab.download(), edited)
    assert not np.array_equal(Image.open(tab.folder / "renamed.png"), edited)


def test_the_page_recovers_when_the_server_starts_again(open_tab, studio, full_studio):
    with ExitStack() as running:
        url = httpx.URL(running.enter_context(serving(studio)))
        tab = open_tab(str(url))
        tab.add_group()
        tab.slide("Eyes size", 1.5)
        edited = tab.download()
        running.close()
        tab.choose("face", 2)
        tab.show("style")
        tab.get_by_text("The editor has stopped").wait_for()

        running.enter_context(serving(Studio(studio.editor, studio.sample), url.port, url.params["token"]))
        settle(tab.page, thumbnails=True)
        assert tab.locator("#warnings p:visible, #message:visible, .thumbnail.stale").count() == 0
        assert tab.chosen("face") == ["2"]
        assert np.array_equal(tab.download(), edited)
        running.close()

        # With another token and another model.
        address = running.enter_context(serving(Studio(full_studio.editor, studio.sample), url.port))
        tab.show("shape")
        tab.slide("Smile", 0.5)
        tab.get_by_text("The editor has a new address").wait_for()
        tab.context.request.get(address)
        tab.slider("Brows size").wait_for()
        assert (tab.inner_text("#photo-name"), tab.slider("Smile").input_value()) == ("us.png", "0.5")


def test_a_hung_server_is_reported_until_it_answers(tab):
    original = tab.picture()
    tab.clock.install()
    with tab.previews_held():
        tab.slide("Eyes size", 1.5)
        tab.clock.fast_forward(6000)
        tab.get_by_text("slow to answer").wait_for()
    assert tab.picture() != original
    assert tab.is_hidden("#warning-server")
