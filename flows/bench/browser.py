"""Driving the page in Chromium, for the benchmark and the tests. It needs Playwright, from the `dev` extra."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from facialgan.errors import FacialGANError

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

NAMES = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic")


class NoBrowser(FacialGANError):
    pass


@contextmanager
def chromium() -> Iterator["Browser"]:
    executable = next(filter(None, map(shutil.which, NAMES)), None)
    if executable is None or find_spec("playwright") is None:
        raise NoBrowser("This needs chromium on PATH, and `pip install playwright`.")

    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=[*OFFLINE, "--no-first-run", "--disable-gpu"])


def settle(page: "Page", thumbnails: bool = False) -> None:
    """Wait until the picture on screen is that of the latest change, and that change is saved."""
    page.wait_for_function("() => document.body.matches('[aria-busy=false]:not([inert], .waiting, .looking, .saving)')")
    if thumbnails:
        page.wait_for_function("() => document.querySelector('#styles[aria-busy=false]')")


def show(page: "Page", tab: str) -> None:
    page.check(f"input[name=tab][value={tab}]")


def drag(page: "Page", path: Sequence[tuple[float, float]], over: str = "#mask") -> None:
    """With the mouse, through points given as shares of an element."""
    box = page.locator(over).bounding_box()
    assert box is not None
    for i, (x, y) in enumerate(path):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        if i == 0:
            page.mouse.down()
    page.mouse.up()
