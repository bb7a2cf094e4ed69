import json
import resource
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import httpx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from data_prep.drawn import draw_face
from facialgan import FaceEditor
from facialgan.editing.batch import edit_all
from facialgan.editing.output import Edited
from facialgan.editing.request import EditRequest, PerPart
from facialgan.errors import InputError
from flows.cli import main
from infra.services.servers import editor_token
from infra.settings import Settings
from tests.tiny_model import tiny_model


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs a command line in a folder that holds `in/a.png`, and gives its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    draw_face(0, 96)[0].save("in/a.png")

    def run(line):
        model = ["--model", str(tiny_model()), "--aligned"] * line.startswith(("edit", "segment"))
        monkeypatch.setattr(sys, "argv", ["facialgan", *line.split(), *model])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_segment_then_edit_matches_the_library(run):
    assert run("segment in/a.png -o mask.png")[0] == 0
    assert Image.open("mask.png").mode == "P"
    assert run("edit in/a.png -o out.png --mask mask.png --scale mouth=1.3 --shift nose=0,0.02 --seed 2")[0] == 0
    changes = {"scale": {"mouth": 1.3}, "shift": {"nose": (0, 0.02)}, "seed": 2}
    expected = FaceEditor.load(tiny_model()).edit("in/a.png", aligned=True, **changes)
    assert np.array_equal(Image.open("out.png"), expected.image)


def test_a_request_spells_the_command_line_that_makes_it(run):
    shapes = {"scale": {"eyes": 1.2, "jaw": (0.9, 1.1)}, "shift": {"nose": (-0.01, 0)}, "smile": -0.5, "face": "all"}
    request = EditRequest(seed=0, blend_reference="in/a.png", blend=0.25, reference_aligned=True, **shapes)
    assert run(f"edit in/a.png -o out.png {' '.join(request.arguments())}")[0] == 0
    assert np.array_equal(
        Image.open("out.png"), FaceEditor.load(tiny_model()).edit("in/a.png", request, aligned=True).image
    )


def test_a_folder_goes_on_past_bad_files_and_keeps_namesakes_apart(run):
    Path("in/trip").mkdir()
    for name in ("a.JPG", "trip/a.png"):
        draw_face(1, 80)[0].save(f"in/{name}")
    for name in ("0.png", "._a.png", "notes.txt"):
        Path("in", name).write_text("no picture")
    for _ in range(2):  # the second time, the first one's outputs lie among the inputs
        status, out, err = run("edit in -o in/edited --seed 1 --json")
        result = json.loads(out)
        assert status == 1
        assert [entry["file"] for entry in result["skipped"]] == ["in/0.png"]
        assert "in/0.png cannot be read" in err
        written = [Path(entry["output"]) for entry in result["edited"]]
        assert [file.as_posix() for file in written] == [f"in/edited/{name}.png" for name in ("a", "a-2", "trip/a")]
        assert [Image.open(file).width for file in written] == [80, 96, 80]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("edit in/a.png -o in/a.png --seed 1", "never overwritten"),
        ("edit in/a.png -o in --seed 1", "never overwritten"),
        ("edit in -o in --seed 1", "never overwritten"),
        ("segment in/a.png -o in/../in/a.png", "never overwritten"),
        ("segment in/a.png -o mask.jpg", "must be a .png"),
        ("edit in -o out.png", "must be a folder"),
        ("edit in/a.png -o out.gif", "cannot be written as '.gif'"),
        ("edit in/a.png -o in/a.png/out.png --seed 1", "cannot be written"),
        ("edit missing.png -o out.png", "missing.png cannot be read"),
        ("edit in -o out --domain cat", "no domain 'cat'"),
        ("edit in -o out --scale mouth", "like --scale mouth=1.2"),
        ("edit in -o out --face both", "It is a number, or all"),
        ("edit in -o out --remove glasses", "no painter of glasses"),
        ("edit in -o out --open-mouth 1", "no painter of teeth"),
        ("models import in/a.png --out model", "in/a.png is damaged"),
        ("models import x.ckpt --out in", "not an empty directory"),
        ("models export in --onnx out", "not a model bundle"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(run, line, message):
    before = Path("in/a.png").read_bytes()
    status, out, err = run(line)
    assert (status, out, len(err.splitlines())) == (1, "", 1)
    assert message in err
    assert [file for file in Path().rglob("*") if file.is_file()] == [Path("in/a.png")]
    assert Path("in/a.png").read_bytes() == before


def test_a_write_that_fails_leaves_the_earlier_output(run):
    Path("out.png").write_bytes(b"earlier")
    Path("out.png").chmod(0o600)
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    tiny_model()
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        status, _, error = run("edit in/a.png -o out.png --seed 1")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (status, error) == (1, "Error: out.png cannot be written: File too large.\n")
    assert (Path("out.png").read_bytes(), len(list(Path().iterdir()))) == (b"earlier", 2)
    assert run("edit in/a.png -o out.png --seed 1")[0] == 0
    assert Path("out.png").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "exhaust",
    [
        lambda: np.empty(2**60, np.uint8),
        lambda: torch.empty(2**58),
        lambda: cv2.resize(np.zeros((2, 2)), (2**29, 2**29)),
    ],
)
def test_a_photo_that_runs_out_of_memory_is_skipped(tmp_path, exhaust):
    def edit(photo):
        return exhaust() if photo.name == "huge" else Edited(draw_face(0, 32)[0], "female")

    outcome = edit_all({Path(name): tmp_path / f"{name}.png" for name in ("huge", "usual")}, edit)
    assert outcome["skipped"] == [
        {"file": "huge", "reason": "huge cannot be edited: there is not enough memory for it."}
    ]
    assert [file.name for file in tmp_path.iterdir()] == ["usual.png"]


@given(st.text("nose=,.0-1e ", max_size=12), st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_part_options_are_read_or_refused(text, x, y):
    assert (shift := PerPart("nose=0,0", 0)).parse("--shift", [f"nose={x},{y}"]) == {"nose": (x, y)}
    try:
        assert [len(numbers) for numbers in shift.parse("--shift", [text]).values()] == [2]
    except InputError as error:
        assert text in str(error)


def test_the_benchmark_reports_the_agreed_keys(run):
    result = json.loads(run("bench edit --preset demo --batch 2 --repeats 1 --json")[1])
    assert result["batch"] == 2
    assert {"seconds", "device", "precision", "peak_memory_mb", "stroke_seconds", "style_seconds"} <= set(result)


def test_the_editor_opens_with_no_detector_and_stops_on_ctrl_c(monkeypatch):
    monkeypatch.setenv("FACIALGAN_DETECTOR", "missing.onnx")
    command = [Path(sys.executable).with_name("facialgan"), "editor", "--model", tiny_model(), "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            address = json.loads(server.stdout.readline())["url"]
            assert address.endswith(editor_token(Settings.from_environment()))  # so open pages outlive a restart
            sample = httpx.URL(address).copy_with(path="/api/sample")
            assert httpx.post(sample, timeout=60, trust_env=False, follow_redirects=True).json()["name"] == "sample.png"
        finally:
            server.send_signal(signal.SIGINT)
        assert server.communicate(timeout=60) == (b"", b"")
    assert server.returncode == 0
