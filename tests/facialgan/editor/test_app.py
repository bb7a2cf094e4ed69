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
from facialgan.editor.shelf import OVERHEAD
from facialgan.editor.studio import State, Studio
from facialgan.errors import InputError
from tests.retouched import drawn_seed, retouched_bundle
from tests.tiny_model import tiny_model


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
    return reply.json()["token"]


def preview(client, token, **state):
    return client.post("/api/preview/face", json={"photo": token, **state})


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
    assert client.post("/api/preview/face", content=bytes(REQUEST_LIMIT + 1)).status_code == 413
    assert client.post("/api/photos", content=iter([b"no length"])).status_code == 411


def test_the_least_recently_used_photo_makes_room(client, studio):
    studio.shelf.budget = 2.5 * OVERHEAD
    first, second = upload(client), upload(client)
    preview(client, first)
    third = upload(client)
    assert [preview(client, token).status_code for token in (first, second, third)] == [200, 410, 200]


def test_closed_and_idle_photos_are_dropped(client, studio):
    closed, idle = upload(client), upload(client)
    client.delete(f"/api/photos/{closed}")
    studio.shelf.drop_idle()
    assert [preview(client, token).status_code for token in (closed, idle)] == [410, 200]
    studio.shelf.drop_idle(seconds=0)
    assert preview(client, idle).status_code == 410


@pytest.mark.parametrize(
    "state",
    [
        {"labels": base64.b64encode(bytes(10)).decode()},
        {"labels": base64.b64encode(bytes([9]) * 256 * 256).decode()},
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
    state = State(photo=studio.open_sample()["token"], **options)
    edited = Image.open(io.BytesIO(studio.download(state, "edited.png")))
    expected = studio.editor.edit(face, aligned=True, source_mask=studio.download(state, "source-mask.png"), **options)
    assert np.array_equal(edited, expected.image)
    assert not np.array_equal(edited, face)
    assert "--open-mouth 0.5 --remove=glasses" in studio.preview(state, "face")["command"]


def test_a_busy_port_is_reported(studio):
    with serving(studio) as address, pytest.raises(InputError, match="Choose another with --port"):
        assert address.startswith("http://127.0.0.1:")
        serve(studio, httpx.URL(address).port, print)
