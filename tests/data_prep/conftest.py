import json
import shutil
from pathlib import Path

import pytest

from data_prep import prepare
from data_prep.audit import read_audit
from data_prep.drawn import write_drawn_faces
from facialgan.config.data import DataConfig


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    """48 drawn faces of 8 people, at 64 px."""
    folder = tmp_path_factory.mktemp("pristine")
    write_drawn_faces(folder, 48, 64)
    return folder


@pytest.fixture(scope="session")
def clean(pristine, tmp_path_factory):
    return prepare(str(pristine), str(tmp_path_factory.mktemp("clean")), 64)


@pytest.fixture
def source(pristine, tmp_path):
    """A copy to spoil."""
    return shutil.copytree(pristine, tmp_path / "source")


@pytest.fixture
def shard(tmp_path):
    """Shards a source. Returns the audit, with the dataset and each file's line of `samples.jsonl`."""

    def run(source, size=64, out="shards", model=None, detector=None, **config):
        dataset = prepare(str(source), str(tmp_path / out), size, DataConfig(**config), model=model, detector=detector)
        lines = Path(dataset.location, "audit", "samples.jsonl").read_text().splitlines()
        return read_audit(dataset) | {"dataset": dataset, "files": {s["file"]: s for s in map(json.loads, lines)}}

    return run
