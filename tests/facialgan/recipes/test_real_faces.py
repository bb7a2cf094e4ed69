import math

import pytest

from data_prep import prepare
from facialgan.config.loading import load_config
from facialgan.data.shards import FaceSet
from facialgan.data.stream import Stream
from facialgan.device import Compute
from facialgan.training import gan
from facialgan.training.batches import make_batch
from facialgan.training.segmenter import train_segmenter
from facialgan.training.tracking import Tracker


@pytest.mark.slow
def test_the_paper_preset_trains_at_full_size_on_celebamask_hq(shared, tmp_path):
    config = load_config("paper", overrides=["training.batch=2", "segmenter.steps=2", "segmenter.batch=2"])
    dataset = prepare(str(shared / "data" / "CelebAMask-HQ-27.zip"), str(tmp_path / "shards"), 256, workers=1)
    faces, compute = FaceSet(dataset, "train"), Compute.choose()
    segmenter = train_segmenter(
        faces, name="segmenter", width=32, schedule=config.segmenter, seed=0, compute=compute, tracker=Tracker()
    )
    state = gan.GanState(config, dataset.domains, segmenter, compute)
    batch = make_batch(Stream(faces, 0, 2).pairing(0), config, 0, 0, compute.device)
    first, _, last = ({k: v.item() for k, v in gan.step(state, batch, index, 0.0).items()} for index in range(3))
    assert len(last) == 16
    assert all(map(math.isfinite, last.values()))
    assert last["reference/cycle"] < first["reference/cycle"]
