"""What a user does in a tab of the editor."""

import base64
import io
import shlex
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

from data_prep.drawn import draw_face
from flows.bench.browser import drag, settle, show
from flows.cli import main
from tests.group_photo import group_photo

EYE = [(0.37, 0.56), (0.37, 0.5), (0.37, 0.44)]  # a stroke through it
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}


def decoded(url):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))


class Tab:
    """Anything that it lacks is its Playwright page's."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def __getattr__(self, name):
        return getattr(self.page, name)

    def show(self, panel):
        show(self.page, panel)

    def picture(self):
        settle(self.page)
        return self.get_attribute("#result", "src")

    def drawn(self, name, seed=0):
        draw_face(seed, 200)[0].save(self.folder / name)
        return self.folder / name

    def add(self, use, name, seed=0):
        """A drawn face, as the photo or as a reference."""
        self.show("files")
        self.check("#aligned")
        self.show("shape")
        self.set_input_files(f"#{use}-file", self.drawn(name, seed))
        return self.picture()

    def add_group(self):
        group_photo().save(self.folder / "us.png")
        self.set_input_files("#photo-file", self.folder / "us.png")
        return self.picture()

    def drop(self, file, at):
        """From outside the browser, at a share of the window. It returns the targets that showed meanwhile."""
        session, size = self.context.new_cdp_session(self.page), self.viewport_size
        event = {"x": at[0] * size["width"], "y": at[1] * size["height"]}
        event["data"] = {"items": [], "files": [str(file)], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "dragOver"):
            session.send("Input.dispatchDragEvent", {"type": kind, **event})
        targets = self.locator("#targets b:visible").all_inner_texts()
        session.send("Input.dispatchDragEvent", {"type": "drop", **event})
        self.locator("#targets").wait_for(state="hidden")
        return targets

    def slider(self, name):
        return self.get_by_role("slider", name=name, exact=True)

    def slide(self, name, value):
        self.slider(name).fill(str(value))

    def choose(self, name, value):
        self.click(f"input[name={name}][value='{value}']")

    def chosen(self, name):
        return self.eval_on_selector_all(f"input[name={name}]:checked", "inputs => inputs.map(input => input.value)")

    def drag(self, over, *path):
        drag(self.page, path, over)

    def paint(self, brush="eyes", path=EYE):
        self.show("paint")
        self.choose("brush", brush)
        self.locator("#crop[src]").wait_for()
        self.drag("#mask", *path)

    def swipe(self, over, *fingers):
        """Each finger's path is in shares of an element."""
        box, session = self.locator(over).bounding_box(), self.context.new_cdp_session(self.page)
        for i, places in enumerate(zip(*fingers, strict=True)):
            points = [{"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]} for x, y in places]
            session.send(
                "Input.dispatchTouchEvent", {"type": "touchMove" if i else "touchStart", "touchPoints": points}
            )
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    @contextmanager
    def previews_held(self):
        """They are answered when it ends. It yields those that wait."""
        held, over = [], False
        self.route("**/api/preview", lambda route: route.continue_() if over else held.append(route))
        yield held
        over = True
        for route in held:
            route.continue_()

    def save(self, button):
        """As a browser does it: a name that is taken is never replaced."""
        with self.expect_download() as pending:
            button.click()
        file = self.folder / pending.value.suggested_filename
        while file.exists():
            file = file.with_stem(f"{file.stem} (1)")
        pending.value.save_as(file)
        return file

    def download(self):
        return np.asarray(Image.open(self.save(self.locator("#download"))))

    def save_mask(self):
        self.show("paint")
        return self.save(self.locator("#save-mask"))

    def mask(self):
        return np.asarray(Image.open(self.save_mask()))

    def command(self):
        self.show("files")
        return self.locator("#command[aria-busy=false]").text_content()

    def replay(self):
        """Save the files that the commands need, and run those."""
        commands = self.command().split(" &&\n")
        for button in self.locator("#needed button").all():
            self.save(button)
        for command in commands:
            with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
                patch.chdir(self.folder)
                patch.setattr("sys.argv", shlex.split(command))
                main()
        return np.asarray(Image.open(self.folder / "replayed.png"))
