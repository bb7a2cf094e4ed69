import multiprocessing
import shutil
from contextlib import closing
from itertools import islice

import pytest
import torch

from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.data.stream import Stream
from facialgan.errors import InputError
from facialgan.training.batches import make_batch
from facialgan.training.feed import feed
from facialgan.training.loaders import LOADERS
from tests.tiny import CPU, tiny_config


@pytest.fixture(autouse=True, params=[0, 2], ids=["inline", "loaders"])
def loaders(request, monkeypatch):
    monkeypatch.setitem(LOADERS, "cpu", request.param)


@pytest.mark.parametrize("preset", ["small", "paper"])
def test_a_rank_gets_the_batch_of_each_step_from_where_it_resumes(drawn_dataset, preset):
    config, stream = tiny_config(preset), Stream(FaceSet(drawn_dataset, "train"), 0, 4, 1, 2)
    before, others = torch.get_rng_state(), multiprocessing.active_children()
    with closing(feed(stream.face_set, config, CPU.device, start=5, rank=1, world=2)) as batches:
        found = [batch for batch, _ in islice(batches, 40)]
    expected = [make_batch(stream.pairing(step), config, step, 2, CPU.device) for step in range(5, 45)]
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), before)
    assert multiprocessing.active_children() == others


def test_a_damaged_face_is_one_plain_message(drawn_dataset, tmp_path):
    shutil.copytree(drawn_dataset.location, tmp_path, dirs_exist_ok=True)
    for file in tmp_path.rglob("*.tar"):
        file.write_bytes(bytes(file.stat().st_size))
    with pytest.raises(InputError, match=r"\A.*is damaged.*\Z"):
        next(feed(FaceSet(Dataset.open(str(tmp_path)), "train"), tiny_config(), CPU.device))
