import json
import os
import pickle
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import asdict

import pytest
import torch

from data_prep import prepare
from data_prep.drawn import write_drawn_faces
from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.data.stream import Stream
from facialgan.errors import InputError


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Three domains of very different sizes, with one shard to a split."""
    folder = tmp_path_factory.mktemp("stream")
    write_drawn_faces(folder / "faces", 60, 32)
    rows = [f"{n:05d}.png,{'a' if n < 40 else 'b' if n < 53 else 'c'}\n" for n in range(60)]
    (folder / "faces/attributes.csv").write_text("file,domain\n" + "".join(rows))
    return prepare(str(folder / "faces"), str(folder / "shards"), 32)


@pytest.fixture(scope="module")
def train(dataset):
    return FaceSet(dataset, "train")


@pytest.fixture(scope="module")
def which(train):
    """The index of each picture or label map in a batch, and whether it is mirrored."""
    every = train.take(range(len(train)))
    known = {
        (item.flip(-1) if flip else item).numpy().tobytes(): (n, flip)
        for items in (every.image, every.labels)
        for n, item in enumerate(items)
        for flip in (False, True)
    }
    return lambda batch: [known[item.numpy().tobytes()] for item in batch]


def batches(faces, size):
    return [faces.take(some) for some in torch.arange(len(faces)).split(size)]


def tensors(pairing):
    return [x for faces in (pairing.source, *pairing.references, pairing.donor) for x in vars(faces).values()]


def test_batches_hold_each_face_once(dataset, train, which):
    assert [n for faces in batches(train, 7) for n, _ in which(faces.image)] == list(range(dataset.splits["train"]))
    held_out = {face.numpy().tobytes() for faces in batches(FaceSet(dataset, "val"), 3) for face in faces.image}
    assert len(held_out) == dataset.splits["val"]
    assert not held_out & {face.numpy().tobytes() for face in train.take(torch.arange(len(train))).image}


def test_domains_come_equally_often_and_their_faces_in_turn(train, which):
    stream = Stream(train, 0, 4)
    seen = [face for step in range(150) for face in which(stream.faces(step).image)]
    turns = Counter(n for n, _ in seen)
    for domain in range(3):
        counts = [turns[n] for n in range(len(train)) if train.domain[n] == domain]
        assert sum(counts) == 200
        assert max(counts) - min(counts) <= 1
    assert 250 < sum(flip for _, flip in seen) < 350


def test_a_batch_depends_on_seed_and_step_alone(train):
    stream = Stream(train, 1, 8)
    for step in range(5):
        stream.pairing(step)
    fresh = pickle.loads(pickle.dumps(Stream(train, 1, 8)))
    assert all(map(torch.equal, tensors(stream.pairing(10**6)), tensors(fresh.pairing(10**6))))
    assert not torch.equal(stream.faces(5).image, stream.faces(6).image)
    assert not torch.equal(stream.faces(5).image, Stream(train, 2, 8).faces(5).image)


@pytest.mark.parametrize("world", [2, 8])
def test_ranks_share_out_one_global_batch_though_there_is_one_shard(train, world):
    shares = [tensors(Stream(train, 0, 8, rank, world).pairing(3)) for rank in range(world)]
    joined = map(torch.cat, zip(*shares, strict=True))
    assert all(map(torch.equal, joined, tensors(Stream(train, 0, 8).pairing(3))))
    assert not torch.equal(shares[0][0], shares[1][0])


def test_a_pairing_is_of_the_right_faces(train, which):
    directions = set()
    for step in range(20):
        pairing = Stream(train, 0, 6).pairing(step)
        first, second = (torch.tensor(which(faces.image))[:, 0] for faces in pairing.references)
        assert train.domain[first].tolist() == train.domain[second].tolist() == pairing.references[0].domain.tolist()
        assert (first != second).all()
        assert which(pairing.source.image) == which(pairing.source.labels)
        assert all(a[0] != b[0] for a, b in zip(which(pairing.donor.labels), which(pairing.source.labels), strict=True))
        directions |= set(zip(pairing.source.domain.tolist(), pairing.references[0].domain.tolist(), strict=True))
    assert len(directions) == 9


def test_a_batch_must_divide_among_ranks(train):
    with pytest.raises(InputError, match="batch of 8 cannot be shared equally among 3"):
        Stream(train, 0, 8, 0, 3)


def test_a_dataset_passes_through_json(dataset):
    assert Dataset(**json.loads(json.dumps(asdict(dataset)))) == dataset


def flip_a_bit(file):
    data = bytearray(file.read_bytes())
    data[1000] ^= 1
    file.write_bytes(data)


@pytest.mark.parametrize("name", ["train-00000.tar", "index.npy"])
@pytest.mark.parametrize("spoil", [flip_a_bit, os.remove, lambda file: os.truncate(file, 512)])
def test_damage_is_caught_by_name(dataset, tmp_path, name, spoil):
    copy = shutil.copytree(dataset.location, tmp_path / "copy")
    spoil(copy / name)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        batches(FaceSet(Dataset.open(copy), "train"), 8)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        prepare(str(copy), str(tmp_path / "unused"), 32)


def test_shards_of_a_later_format_are_refused(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="newer FacialGAN"):
        Dataset.open(tmp_path)


def test_reading_local_shards_needs_few_libraries(dataset):
    script = f"""
import sys
sys.modules.update(dict.fromkeys("cv2 fsspec mlflow pillow_heif prefect pydantic ray".split()))
from facialgan.data.stream import FaceSet, Stream
from facialgan.data.manifest import Dataset
print(len(Stream(FaceSet(Dataset.open({dataset.location!r}), "train"), 0, 2).faces(0).image))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2\n"
