from dataclasses import replace

import numpy as np
import pytest
import torch

from data_prep.drawn import write_drawn_faces
from facialgan import FaceEditor
from facialgan.bundle import Bundle
from facialgan.config.retouching import RetouchingConfig
from facialgan.config.training import Schedule
from facialgan.data.shards import FaceSet
from facialgan.networks.painter import Painter
from facialgan.networks.parser import Parser, Trunk
from facialgan.painting import glasses, teeth
from facialgan.tensors import to_channels, to_signal
from facialgan.training import CHECKPOINT, SUMMARY
from facialgan.training.painter import train_painter
from facialgan.training.parser import train_parser
from facialgan.training.retouching import new_parser, trained_parser
from facialgan.training.tracking import Tracker
from flows.cache import publishing
from flows.stages import Stages
from infra.settings import Settings
from tests.retouched import SCHEME, drawn_anatomy
from tests.tiny import CPU, tiny_config

BRIEF = Schedule(steps=1, batch=2)


class Curves(Tracker):
    def __init__(self):
        self.points = []

    def metrics(self, values, step):
        self.points.append(values)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    write_drawn_faces(folder := tmp_path_factory.mktemp("drawn"), 32, 128, merged=False)
    return str(folder)


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    home, retouching = tmp_path_factory.mktemp("home"), RetouchingConfig(128, None, 2, 4, *[BRIEF] * 4)
    return Stages(replace(tiny_config(), retouching=retouching), Settings(home, str(home / "storage")), Tracker())


@pytest.fixture(scope="module")
def faces(stages, source):
    return FaceSet(stages.close_ups(source), "train", merged=False)


def test_the_parser_learns_the_parts_and_agrees_with_itself_on_the_merged_ones(faces):
    torch.manual_seed(0)
    parser, batch = Parser(64, 8, 2, faces.scheme), faces.take(range(8))
    train_parser(parser, faces, Schedule(steps=60, batch=4, learning_rate=1e-2), 0, CPU, Tracker())
    labels, _ = parser.predict(to_signal(batch.image))
    assert (labels == batch.labels).double().mean() > 0.6
    merged = to_channels(torch.from_numpy(faces.scheme.merge(labels.numpy())))
    assert ((parser(to_signal(batch.image))[0] > 0) == merged).double().mean() > 0.97


def test_a_parser_is_carried_over_to_photos_that_it_labelled_itself(stages, faces):
    own = replace(stages.config.retouching, parser=replace(BRIEF, learning_rate=1e-9))
    old = new_parser(replace(faces.dataset, scheme=faces.scheme.of_masks), own)  # such shards name other classes
    start = Bundle(tiny_config().model, faces.dataset.domains, old)
    new = trained_parser(faces.dataset, own, 1, CPU, Tracker(), start)
    torch.testing.assert_close(new.to_parts.weight, old.to_parts.weight)


def test_a_painter_learns_to_fill_its_hole(faces):
    torch.manual_seed(0)
    schedule, curves = Schedule(steps=40, batch=2, learning_rate=1e-2), Curves()
    painter = Painter(4)
    assert train_painter(painter, faces, teeth, Trunk(), schedule, 0, "teeth", CPU, curves)
    assert curves.points[-1]["teeth/pixels"] < curves.points[0]["teeth/pixels"]


@pytest.mark.parametrize("seed", range(4))
def test_a_painter_is_not_shown_what_it_must_paint(seed):
    anatomy = drawn_anatomy(seed)
    lesson = teeth.lesson(anatomy.crop, anatomy, np.random.default_rng(seed))
    view, other = teeth.window(anatomy.lips), np.where(lesson.canvas.hole[..., None] > 0, 0, lesson.answer)
    given = [teeth.canvas(picture, view, anatomy.lips, anatomy.lips.upper, 0) for picture in (lesson.answer, other)]
    assert np.array_equal(given[0].picture, given[1].picture)


def test_drawn_glasses_are_where_their_matte_says():
    anatomy = drawn_anatomy(0)
    lessons = [glasses.lesson(anatomy.crop, anatomy, np.random.default_rng(seed)) for seed in range(20)]
    searches = [lesson for lesson in lessons if lesson.matte is not None]
    assert searches
    for lesson in searches:
        assert lesson.matte[np.abs(lesson.canvas.picture - lesson.answer).max(2) > 0.3].mean() > 0.95


def test_the_stages_give_a_model_its_parser_and_the_painters_that_the_data_allows(stages, source, faces, tmp_path):
    with publishing(str(tmp_path / "gan")) as folder:
        Bundle(stages.config.model, faces.dataset.domains).save(folder)
        for name in (CHECKPOINT, SUMMARY):
            (folder / name).write_text(name)
    model = stages.equipped(
        tmp_path / "gan", stages.parser(faces.dataset), stages.painters(faces.dataset), faces.dataset
    )
    editor = FaceEditor.load(model)
    assert set(editor.engine.painters) == {"teeth", "folds"}  # no drawn face wears glasses
    assert (editor.size, editor.engine.segmenter.size) == (32, 128)
    assert editor.scheme.numbers == SCHEME.numbers
    assert (model / CHECKPOINT).read_text() == CHECKPOINT
    for stage in (stages.parser, stages.painters):
        assert stage(faces.dataset, start=model) != stage(faces.dataset)


def test_shards_that_are_too_small_train_none_of_them(stages, drawn_dataset):
    assert stages.close_ups(drawn_dataset.location) is None
