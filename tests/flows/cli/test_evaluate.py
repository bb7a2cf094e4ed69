import json
import shutil
import sys
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from data_prep.drawn import draw_face, write_drawn_faces
from facialgan.bundle import Bundle
from facialgan.config import Config
from facialgan.config.evaluation import OFFLINE
from facialgan.config.model import ModelConfig
from flows.cli import main


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs a command line in an empty folder, and gives its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["facialgan", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def folders(run):
    """`female` and `male`, with some drawn faces each. The test needs Inception."""
    for n in range(8):
        folder = Path(("female", "male")[n % 2], "deeper")
        folder.mkdir(parents=True, exist_ok=True)
        draw_face(n, 64)[0].save(folder / f"{n}.PNG")


def test_a_model_is_scored_under_the_protocol_of_its_own_run(run):
    write_drawn_faces(Path("faces"), 200, 32)
    config = Config(preset="demo", model=ModelConfig(32, 4, 8), evaluation=replace(OFFLINE, seed=5))
    Bundle(config.model, ("female", "male"), None, {"preset": "demo", "config": asdict(config)}).save(Path("model"))
    status, out, _ = run("evaluate --model model --data faces --json --set evaluation.metrics.smile=false")
    result = json.loads(out)
    assert status == 0
    assert result["protocol"]["seed"] == 5
    assert 0 <= result["metrics"]["edit_iou_mouth"] <= 1
    assert "evaluation.metrics.smile=false" in result["not_measured"]["smile_accuracy"]
    assert Path(result["report"]).is_file()

    status, out, _ = run("evaluate --model model --data faces --out here")
    assert f"Protocol: {result['protocol']['id']}\nReport: {Path('here/report.html').absolute()}" in out

    Bundle(ModelConfig(64, 4, 8), ("male", "female")).save(Path("larger"))
    compared = json.loads(run("compare model larger --data faces --json")[1])
    first, second = (one["protocol"] for one in compared["models"])
    assert (first["id"], first["size"], compared["would_promote"]) == (second["id"], 64, False)
    assert "would not replace model B" in Path(compared["report"]).read_text()


def test_any_folder_of_images_is_scored(run, folders):
    Path("male/notes.txt").write_text("not an image")
    Path("male/._1.PNG").write_bytes(b"what macOS leaves behind")
    apart = json.loads(run("evaluate --images female --against male --json")[1])
    assert set(apart["metrics"]) == {"fid", "kid"}
    assert apart["metrics"]["fid"] > 10
    assert (apart["protocol"]["against"], apart["notes"]) == (4, [])

    shutil.copytree("male", "copy")
    same = json.loads(run("evaluate --images copy --against male --json")[1])
    assert same["metrics"]["fid"] == pytest.approx(0, abs=1e-3)
    assert same["notes"] == ["4 of the files are in both folders."]
    assert same["protocol"]["id"] == apart["protocol"]["id"]


def test_images_of_other_sizes_are_scored_with_a_note(run, folders):
    Path("large").mkdir()
    for n in range(3):
        draw_face(n, 80 + n)[0].save(f"large/{n}.jpg")
    assert "differ in size" in run("evaluate --images large --against male")[1]
    assert "differ in size" not in run("evaluate --images large --against male --size 64")[1]


def test_a_damaged_image_is_named_and_never_skipped(run, folders):
    Path("female/cut.png").write_bytes(Path("male/deeper/1.PNG").read_bytes()[:200])
    status, out, error = run("evaluate --images female --against male")
    assert (status, out) == (1, "")
    assert "cut.png" in error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate", "Give either"),
        ("evaluate --images .", "Give either"),
        ("evaluate --images . --against . --data faces", "Give either"),
        ("evaluate --images nowhere --against .", "nowhere is not a folder"),
        ("evaluate --images . --against .", "holds 0"),
        ("evaluate --model . --data faces", "not a model bundle"),
        ("compare nowhere . --data faces", "nowhere is neither"),
        ("bench evaluate --set evaluation.lpips_net=squeeze", "alex or vgg"),
    ],
)
def test_bad_input_gets_one_message(run, line, message):
    status, _, error = run(line)
    assert status == 1
    assert message in error
