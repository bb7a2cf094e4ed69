import base64
import io

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from data_prep.drawn import draw_face
from facialgan import FaceEditor
from facialgan.editing.output import encode
from facialgan.editor.app import create_app
from facialgan.editor.guard import REQUEST_LIMIT, UPLOAD_LIMIT
from facialgan.editor.server import serve, serving
from facialgan.editor.state import Preview, Work
from facialgan.editor.studio import Studio
from facialgan.editor.upload import OVERHEAD
from facialgan.errors import InputError
from tests.group_photo import GroupDetector, group_photo
from tests.retouched import drawn_seed, retouched_bundle
from tests.tiny_model import tiny_model

WINDOW = {"box": (0, 0, 256, 256), "scale": 1}


@pytest.fixture
def studio():
    return Studio(FaceEditor.load(tiny_model()), draw_face(3, 128))


@pytest.fixture
def client(studio):
    with TestClient(create_app(studio, "secret"), base_url="http://127.0.0.1:7860") as client:
        client.get("/?token=secret")
        yield client


def upload(client, seed=0):
    reply = client.post("/api/photos?aligned=true", content=encode(draw_face(seed, 96)[0], "PNG"))
    return reply.json()["key"]


def preview(client, key, **edit):
    return client.post("/api/preview", json={"photo": key, "faces": {1: edit}, "window": WINDOW})


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://127.0.0.1:7860"}, 200),
        ({"origin": "https://site.example"}, 403),
        ({"origin": "http://127.0.0.1:8000"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "site.example:7860", "origin": "http://site.example:7860"}, 403),
    ],
)
def test_only_its_own_page_is_answered(client, headers, status):
    assert client.post("/api/sample", headers=headers).status_code == status


def test_only_the_holder_of_the_printed_address_is_let_in(studio):
    with serving(studio) as address, serving(studio) as another, httpx.Client(follow_redirects=True) as owner:
        origin, _, token = address.partition("/?token=")
        for path in ("/", "/api/model", "/?token=", "/?token=é", f"/?token={another.partition('=')[2]}"):
            assert httpx.get(origin + path).status_code == 401
        assert owner.get(address).url == f"{origin}/"  # the token does not stay in the address bar
        owner.get(another)
        assert owner.get(f"{origin}/api/model").status_code == 200
        assert httpx.get(f"{origin}/api/model", headers={"Authorization": f"Bearer {token}"}).status_code == 200


def test_requests_are_limited_in_size(client):
    assert client.post("/api/photos", content=bytes(UPLOAD_LIMIT + 1)).status_code == 413
    assert client.post("/api/preview", content=bytes(REQUEST_LIMIT + 1)).status_code == 413
    assert client.post("/api/photos", content=iter([b"no length"])).status_code == 411


def test_the_least_recently_used_photo_makes_room(client, studio):
    studio.shelf.budget = 2.5 * OVERHEAD
    first, second = upload(client, 0), upload(client, 1)
    preview(client, first)
    third = upload(client, 2)
    assert [preview(client, key).status_code for key in (first, second, third)] == [200, 410, 200]


def test_closed_and_idle_photos_are_dropped(client, studio):
    closed, idle = upload(client, 0), upload(client, 1)
    client.delete(f"/api/photos/{closed}")
    studio.shelf.drop_idle()
    assert [preview(client, key).status_code for key in (closed, idle)] == [410, 200]
    studio.shelf.drop_idle(seconds=0)
    assert preview(client, idle).status_code == 410


@pytest.mark.parametrize(
    "state",
    [
        {"paint": [0, 10]},
        {"paint": [9, 256 * 256]},
        {"paint": [0, 2**70]},
        {"paint": [0, 256 * 256, 1]},
        {"scale": {"mouth": 9}},
        {"smile": "wide"},
        {"seed": 2**70},
        {"mask": "/etc/passwd"},
        {"domain": "cat"},
    ],
)
def test_a_bad_state_gets_a_message(client, state):
    reply = preview(client, upload(client), **state)
    assert reply.status_code == 400
    assert reply.json()["error"]


def test_the_download_is_the_edit_that_python_makes():
    face, _ = sample = draw_face(drawn_seed(smiling=False), 256, merged=False)
    studio = Studio(FaceEditor(retouched_bundle()), sample)
    options = {"scale": {"lips": (1.1, 1.3), "brows": 1.2}, "open_mouth": 0.5, "remove": ["glasses"]}
    work = Work(photo=studio.open_sample()["key"], faces={1: options})
    edited = Image.open(io.BytesIO(studio.edited(work)))
    expected = studio.editor.edit(face, aligned=True, source_mask=studio.mask(work, 1)[1], **options)
    assert np.array_equal(edited, expected.image)
    assert not np.array_equal(edited, face)
    assert "--open-mouth 0.5 --remove=glasses" in studio.replay(work)["command"]


def test_a_preview_of_a_window_is_that_part_of_the_download(monkeypatch):
    monkeypatch.setattr("facialgan.editing.locate.Detector", GroupDetector)
    studio = Studio(FaceEditor.load(tiny_model()), draw_face(3, 128))
    photo, box = studio.open(encode(group_photo(), "PNG"), "us.png", False)["key"], (100, 20, 520, 280)
    faces = {1: {"seed": 1}, 2: {"scale": {"jaw": (0.6, 1)}}}
    url = studio.preview(Preview(photo=photo, faces=faces, window={"box": box, "scale": 0.5}))["picture"]
    shown = np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))), float)
    edited = Image.open(io.BytesIO(studio.edited(Work(photo=photo, faces=faces))))
    after, before = (np.asarray(picture.resize((210, 130), box=box), float) for picture in (edited, group_photo()))
    jaw = (np.abs(after - before) > 20) & (np.arange(210)[:, None] > 100)
    for face in (np.s_[:, :75], jaw):
        assert np.abs(shown - after)[face].mean() < np.abs(shown - before)[face].mean() / 2


def test_a_busy_port_is_reported(studio):
    with serving(studio) as address, pytest.raises(InputError, match="Choose another with --port"):
        assert address.startswith("http://127.0.0.1:")
        serve(studio, httpx.URL(address).port, print)
