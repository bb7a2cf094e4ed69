"""How long the editor takes to show a slider, a smile, a stroke and a new style."""

import itertools
import statistics
from collections.abc import Callable
from pathlib import Path

from data_prep.drawn import draw_face
from facialgan import FaceEditor
from facialgan.editor.server import serving
from facialgan.editor.state import FaceEdit, Preview, Window
from facialgan.editor.studio import Studio
from flows.bench.browser import chromium, drag, settle, show
from flows.bench.timing import median_seconds

SIDE = 512


def bench_editor(editor: FaceEditor, repeats: int, browser: bool) -> dict[str, float]:
    studio = Studio(editor, draw_face(0, SIDE, merged=False))
    return time_previews(studio, repeats) | (time_screen(studio, repeats) if browser else {})


def time_previews(studio: Studio, repeats: int) -> dict[str, float]:
    """The server's part: from the page's state to an encoded picture."""
    photo, window, count = studio.open_sample()["key"], Window(box=(0, 0, SIDE, SIDE), scale=1), itertools.count(1)

    def preview(**fields: float) -> object:
        return studio.preview(Preview(photo=photo, faces={1: FaceEdit(**fields)}, window=window))

    return {
        "stroke_seconds": median_seconds(lambda: preview(smile=1 - next(count) % 4 / 2.5), repeats),
        "style_seconds": median_seconds(lambda: preview(seed=next(count)), repeats),
    }


def time_screen(studio: Studio, repeats: int, photo: Path | None = None) -> dict[str, float]:
    """From a change to the frame that shows it, by the page's clock, on the sample or a `photo`.

    A stroke takes many movements, so its last one finds the server still busy with an earlier one.
    """
    with serving(studio) as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 860})
        page.goto(address)
        settle(page)
        if photo:
            page.set_input_files("#photo-file", photo)

        def slide(name: str, start: float) -> Callable[[int], None]:
            return lambda i: page.get_by_role("slider", name=name).fill(f"{start + 0.02 * (i % 10):.2g}")

        changes: dict[str, tuple[str, Callable[[int], None]]] = {
            "slider": ("shape", slide("Nose size", 0.7)),
            "smile": ("shape", slide("Smile", 0.7)),
            "stroke": ("paint", lambda i: drag(page, [(0.4 + 0.01 * step, 0.78) for step in range(10 + i % 10)])),
            "style": ("style", lambda i: page.check(f"input[name=style][value='{1 + i % 6}']")),
        }
        figures = {}
        for name, (tab, change) in changes.items():
            show(page, tab)
            seconds = []
            for i in range(repeats):
                settle(page, thumbnails=tab == "style")
                change(i)
                settle(page)
                page.evaluate("new Promise(requestAnimationFrame)")
                seconds.append(float(page.get_attribute("body", "data-latency") or "nan") / 1000)
                page.click("#undo")
            figures[f"{name}_to_screen_seconds"] = statistics.median(seconds)
            figures[f"slowest_{name}_to_screen_seconds"] = max(seconds)
    return figures
