import json

import pytest

from facialgan.training import SUMMARY
from facialgan.training.tracking import Tracker
from flows.stages import Stages
from infra.settings import Settings
from tests.tiny import tiny_config


@pytest.fixture
def trained(drawn_dataset, tmp_path):
    def trained(afresh=False, **training):
        stages = Stages(tiny_config(previews=1, **training), Settings(tmp_path, str(tmp_path / "a [b]")), Tracker())
        segmenter, judges = stages.segmenter(drawn_dataset), stages.judges(drawn_dataset)
        model = stages.gan(drawn_dataset, segmenter, judges, workers=0, afresh=afresh)
        summary = json.loads((model / SUMMARY).read_text())
        assert summary["curves"]["gan/images_per_second"][0][0] == 1
        return summary["resumed_from"], summary["steps"]

    return trained


def test_a_raised_limit_continues_a_finished_run(trained):
    assert trained(steps=2) == (0, 2)
    assert trained(steps=4) == (2, 4)


@pytest.mark.slow
def test_the_longest_is_continued_and_only_if_nothing_else_has_changed(trained):
    assert [trained(steps=steps)[0] for steps in (4, 2)] == [0, 0]
    assert trained(steps=5) == (4, 5)
    assert trained(steps=6, afresh=True) == (0, 6)
    assert trained(steps=7, learning_rate=1e-5) == (0, 7)


@pytest.mark.slow
def test_a_larger_budget_continues_one_too(trained):
    _, steps = trained(steps=None, minutes=1e-6)
    assert trained(steps=None, minutes=0.03)[0] == steps
