import re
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


def give_split(source, val, people=True, count=48):
    """The first `val` faces are in val. Six in a row are of one person, and the people's domains alternate."""
    rows = [f"{n:05d}.png,{n // 6 % 2},{'val' if n < val else 'train'},p{n // 6}\n" for n in range(count)]
    (source / "attributes.csv").write_text(f"file,male,split,{'person' if people else 'remark'}\n" + "".join(rows))


def in_val(result):
    return {int(name[7:12]) for name, split in splits(result).items() if split == "val"}


def test_a_training_photo_of_a_person_in_val_moves_that_person_alone(tmp_path, shard):
    write_drawn_faces(source := tmp_path / "faces", 97, 32)
    give_split(source, 24, count=96)
    before = splits(shard(source, 32))
    with (source / "attributes.csv").open("a") as table:
        print("00096.png,0,train,p0", file=table)
    result = shard(source, 32)
    assert {name for name, split in before.items() if splits(result)[name] != split} == {
        f"images/{n:05d}.png" for n in range(6)
    }
    assert in_val(result) == set(range(6, 24))
    assert any("p0 to train" in note for note in result["notes"])


def test_naming_people_brings_no_training_face_into_a_given_val(source, shard):
    give_split(source, 15, people=False)
    assert in_val(shard(source)) == set(range(15))
    give_split(source, 15)
    assert in_val(shard(source)) == set(range(12))


@pytest.mark.parametrize("val", [6, 9])
def test_a_domain_that_a_given_val_lacks_is_dealt_alone(source, shard, val):
    give_split(source, val)
    result = shard(source)
    assert any("no face of domain male" in note for note in result["notes"])
    assert {n for n in in_val(result) if n // 6 % 2 == 0} == set(range(6))
    assert result["counts"]["val"]["male"] in (6, 12)


def test_a_domain_that_lies_only_in_val_moves_no_other(source, shard):
    rows = [f"{n:05d}.png,{'abbc'[n // 12]},{'train' if n < 36 and n % 3 else 'val'}\n" for n in range(48)]
    (source / "attributes.csv").write_text("file,domain,split\n" + "".join(rows))
    result = shard(source)
    assert in_val(result) - set(range(36, 48)) == set(range(0, 36, 3))
    assert result["counts"]["train"]["c"] > result["counts"]["val"]["c"] > 0


@pytest.mark.parametrize(("count", "borrows"), [(12, True), (200, False)])
def test_the_audit_says_how_many_training_faces_select_borrows(tmp_path, shard, count, borrows):
    write_drawn_faces(tmp_path / "faces", count, 32)
    result = shard(tmp_path / "faces", 32, identity="none")
    said = sum(int(number) for number in re.findall(r"borrows (\d+) from train", " ".join(result["notes"])))
    assert said == len(FaceSet(result["dataset"], "select")) - result["splits"]["select"]
    assert bool(said) == borrows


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
