from pathlib import Path

import pytest

from flows.cache import cached, publishing
from infra.settings import Settings


@pytest.fixture
def stage(tmp_path):
    def make(location):
        with publishing(location) as folder:
            (folder / "output").write_text(f"made {len(calls)}")
            calls.append(location)

    calls, settings = [], Settings(tmp_path, str(tmp_path / "storage"))
    return lambda name: Path(cached("kind", name, settings, make), "output")


def test_an_output_is_made_once_for_each_name(stage):
    assert [stage(name).read_text() for name in "aba"] == ["made 0", "made 1", "made 0"]


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_text("made 9")])
def test_a_damaged_output_is_made_again(stage, damage):
    damage(stage("a"))
    assert stage("a").read_text() == "made 1"
