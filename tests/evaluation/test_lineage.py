"""No score comes from a face, or a person, that a model or one of its ancestors was trained on."""

import pytest

from data_prep import prepare
from data_prep.drawn import write_drawn_faces
from evaluation.stages import held_out
from facialgan.config.data import DataConfig
from facialgan.training.run import GanRun
from facialgan.training.tracking import Tracker
from tests.tiny import CPU, tiny_config, tiny_segmenter


@pytest.fixture
def train(tmp_path):
    def train(dataset, name, start=None):
        config = tiny_config(steps=1, previews=1)
        run = GanRun(config, dataset, tiny_segmenter(), str(tmp_path / f"{name}-checkpoints"), CPU, Tracker(), start)
        run.train()
        run.write_model(tmp_path / name, {})
        return tmp_path / name

    return train


def test_naming_people_later_does_not_bring_trained_faces_into_validation(drawn_folder, drawn_dataset, train, tmp_path):
    nameless = prepare(str(drawn_folder), str(tmp_path / "nameless"), 32, DataConfig(identity="none"))
    parent = train(nameless, "parent")
    assert len(held_out(nameless, parent)) == nameless.splits["val"]
    assert len(held_out(drawn_dataset, parent)) == 0 < drawn_dataset.splits["val"]  # some photo of each was seen

    child, stranger = train(drawn_dataset, "child", parent), train(drawn_dataset, "stranger")
    assert [len(held_out(drawn_dataset, *models)) for models in ([child], [stranger], [stranger, child])] == [
        0,
        drawn_dataset.splits["val"],
        0,
    ]


def test_a_face_is_known_at_any_size_and_a_person_by_name(train, tmp_path):
    for name, count in (("few", 96), ("more", 192)):
        write_drawn_faces(tmp_path / name, count, 64)
    large = prepare(str(tmp_path / "few"), str(tmp_path / "large"), 64)
    model = train(prepare(large.location, str(tmp_path / "shrunk"), 32), "model")
    rows = (tmp_path / "more/attributes.csv").read_text().splitlines()
    splits = ["split", *["val"] * 144, *["train"] * 48]
    (tmp_path / "more/attributes.csv").write_text("\n".join(map(",".join, zip(rows, splits, strict=True))))
    later = prepare(str(tmp_path / "more"), str(tmp_path / "later"), 64)
    assert len(held_out(later, model)) == 48 + large.splits["val"]
