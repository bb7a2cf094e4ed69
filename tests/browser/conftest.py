from contextlib import ExitStack

import pytest
import torch

from data_prep.drawn import draw_face
from facialgan import FaceEditor
from facialgan.bundle import Bundle
from facialgan.config.model import ModelConfig
from facialgan.editor.server import serving
from facialgan.editor.studio import Studio
from flows.bench.browser import NoBrowser, chromium, settle
from tests.browser.tab import Tab
from tests.group_photo import GroupDetector
from tests.retouched import drawn_seed, retouched_bundle
from tests.tiny_model import tiny_model


@pytest.fixture(scope="package")
def browser():
    with ExitStack() as stack:
        try:
            yield stack.enter_context(chromium())
        except NoBrowser as error:
            pytest.skip(str(error))


@pytest.fixture(autouse=True)
def drawn_detector(monkeypatch):
    monkeypatch.setattr("facialgan.editing.locate.Detector", GroupDetector)


@pytest.fixture(scope="package")
def studio():
    return Studio(FaceEditor.load(tiny_model()), draw_face(3, 128), str(tiny_model()))


@pytest.fixture(scope="package")
def address(studio):
    with serving(studio) as address:
        yield address


@pytest.fixture(scope="package")
def full_studio():
    """Its model has every part and every take. Only the sample is labelled well, since it brings its own mask."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        retouched = retouched_bundle()
        bundle = Bundle(ModelConfig(128, 4, 8, architecture="layout"), retouched.domains, retouched.segmenter)
    bundle.painters.update(retouched.painters)
    return Studio(FaceEditor(bundle.eval()), draw_face(drawn_seed(smiling=False), 256, merged=False))


@pytest.fixture(scope="package")
def full_address(full_studio):
    with serving(full_studio) as address:
        yield address


@pytest.fixture
def open_tab(browser, address, tmp_path):
    """A test's tabs are those of one new browser profile. None may raise an error or call another host."""
    contexts, errors, requests = [], [], []

    def open_tab(address=address, **options):
        if not contexts:
            contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 720}, **options}))
        page = contexts[0].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        settle(page)
        return Tab(page, tmp_path)

    yield open_tab
    for context in contexts:
        context.close()
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "data:", "blob:")) for url in requests)


@pytest.fixture
def tab(open_tab):
    return open_tab()
