import shutil
from collections import defaultdict

import pytest

from data_prep.drawn import write_drawn_faces
from facialgan.data.shards import FaceSet
from facialgan.errors import InputError


def splits(result):
    return {name: line["split"] for name, line in result["files"].items()}


def add_copy(source, of, name, row):
    for kind in ("images", "labels"):
        shutil.copy(source / kind / of, source / kind / name)
    with (source / "attributes.csv").open("a") as table:
        print(f"{name},{row}", file=table)


def test_a_person_stays_in_one_split(source, shard):
    people = defaultdict(set)
    for name, split in splits(shard(source)).items():
        people[int(name[7:12]) // 6].add(split)
    assert [len(found) for found in people.values()] == [1] * 8


@pytest.mark.parametrize("identity", ["", "none"])
def test_neither_more_photos_nor_another_size_moves_a_face(tmp_path, shard, identity):
    write_drawn_faces(tmp_path / "faces", 300, 40)
    before = splits(shard(tmp_path / "faces", 32, identity=identity))
    write_drawn_faces(tmp_path / "faces", 420, 40)
    after = splits(shard(tmp_path / "faces", 64, identity=identity))
    assert before.items() <= after.items()
    assert 0.06 < list(after.values()).count("val") / 420 < 0.2


def test_exact_duplicates_stay_together(source, shard):
    for n in range(48):
        add_copy(source, f"{n:05d}.png", f"copy {n}.png", f"{n // 6 % 2},0,")
    found = splits(shard(source, identity="none"))
    assert all(found[f"images/copy {n}.png"] == found[f"images/{n:05d}.png"] for n in range(48))


def test_a_copy_that_would_leak_from_a_given_split_is_left_out(source, shard):
    rows = [f"{n:05d}.png,{n // 6 % 2},{'val' if n < 12 else 'train'}\n" for n in range(48)]
    (source / "attributes.csv").write_text("file,male,split\n" + "".join(rows))
    add_copy(source, "00012.png", "again.png", "0,val")
    result = shard(source)
    assert result["splits"]["val"] == 12
    assert [remark["file"] for remark in result["skipped"]] == ["images/again.png"]


@pytest.mark.parametrize(("val", "fault"), [(6, "no face of domain male"), (9, "puts p1 in more than one split")])
def test_a_given_split_that_cannot_serve_is_replaced(source, shard, val, fault):
    rows = [f"{n:05d}.png,{n // 6 % 2},p{n // 6},{'val' if n < val else 'train'}\n" for n in range(48)]
    (source / "attributes.csv").write_text("file,male,person,split\n" + "".join(rows))
    assert any(fault in note for note in shard(source)["notes"])


@pytest.mark.parametrize("seed", range(12))
def test_two_faces_of_each_domain_serve_every_split(tmp_path, shard, seed):
    write_drawn_faces(tmp_path / "faces", 4, 32, seed)
    dataset = shard(tmp_path / "faces", 32)["dataset"]
    for split in ("train", "select", "val"):
        assert set(FaceSet(dataset, split).domain.tolist()) == {0, 1}


def test_one_face_of_a_domain_is_refused(tmp_path, shard):
    write_drawn_faces(tmp_path / "faces", 3, 32)
    with pytest.raises(InputError, match="Domain male needs at least two"):
        shard(tmp_path / "faces", 32)
