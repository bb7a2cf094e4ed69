"""How long the editor takes to show a stroke, and a new style."""

import itertools
import statistics

from data_prep.drawn import draw_face
from facialgan import FaceEditor
from facialgan.editor.server import serving
from facialgan.editor.studio import State, Studio
from flows.bench.browser import chromium, drag, settle
from flows.bench.timing import median_seconds


def bench_editor(editor: FaceEditor, repeats: int, browser: bool) -> dict[str, float]:
    studio = Studio(editor, draw_face(0, 512))
    return time_previews(studio, repeats) | (time_screen(studio, repeats) if browser else {})


def time_previews(studio: Studio, repeats: int) -> dict[str, float]:
    """The server's part: from the page's state to an encoded picture."""
    photo, count = studio.open_sample()["token"], itertools.count(1)

    def reshape() -> object:
        return studio.preview(State(photo=photo, smile=1 - next(count) % 4 / 2.5), "face")

    def restyle() -> object:
        return studio.preview(State(photo=photo, seed=next(count)), "face")

    return {"stroke_seconds": median_seconds(reshape, repeats), "style_seconds": median_seconds(restyle, repeats)}


def time_screen(studio: Studio, repeats: int) -> dict[str, float]:
    """From the last movement of a stroke, or the click on a style, to the frame that shows it, by the page's clock.

    A stroke takes many movements, so its last one finds the server still busy with an earlier one.
    """
    with serving(studio) as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 860})
        page.goto(address)
        settle(page, thumbnails=True)

        def latency() -> float:
            settle(page)
            return float(page.inner_text("#latency").split()[0]) / 1000

        strokes, styles = [], []
        for i in range(repeats):
            drag(page, [(0.3 + 0.02 * step, 0.85) for step in range(10 + i % 10)])
            strokes.append(latency())
            page.click("#undo")
            settle(page)
        for i in range(repeats):
            page.check(f"input[name=style][value='{1 + i % 6}']")
            styles.append(latency())
    return {
        "stroke_to_screen_seconds": statistics.median(strokes),
        "slowest_stroke_to_screen_seconds": max(strokes),
        "style_to_screen_seconds": statistics.median(styles),
        "slowest_style_to_screen_seconds": max(styles),
    }
