"""Bad input, interruptions, and the files that come out."""

import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

from data_prep import prepare, source_stamp, workers, writer
from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.errors import InputError
from facialgan.training.tracking import Tracker


def command(*arguments):
    program = [sys.executable, "-c", "from flows.cli import main; main()"]
    return subprocess.run([*program, *map(str, arguments)], capture_output=True, text=True, check=False)


def test_unusable_faces_are_listed_with_their_reasons(source, shard):
    os.truncate(source / "images/00000.png", 900)
    (source / "labels/00007.png").unlink()
    Image.new("L", (64, 64)).save(source / "labels/00014.png")
    Image.new("RGB", (64, 90)).save(source / "images/00021.png")
    Image.new("L", (64, 64), 77).save(source / "labels/00028.png")
    lines = (source / "attributes.csv").read_text().splitlines()
    (source / "attributes.csv").write_text("\n".join(lines[:-1]))
    stamp = source_stamp(str(source))
    result = shard(source)
    causes = {0: "truncated", 7: "mask", 14: "blank", 21: "square", 28: "value 77", 47: "row"}
    assert result["samples"] == 42
    for remark, (n, cause) in zip(result["skipped"], causes.items(), strict=True):
        assert remark["file"] == f"images/{n:05d}.png"
        assert cause in remark["reason"]
    assert source_stamp(str(source)) == stamp
    with pytest.raises(InputError, match=r"of 48 faces are unusable, where data\.max_skipped allows 10%"):
        shard(source, max_skipped=0.1)


def test_a_suspicious_mask_is_shown_and_may_be_left_out(source, shard, tmp_path):
    Image.fromarray(np.uint8([0, 1, 4, 3, 4])[np.array(Image.open(file := source / "labels/00003.png"))]).save(file)
    remarks = [{"file": "images/00003.png", "reason": "its mask has no mouth"}]
    assert shard(source)["suspicious"] == remarks
    assert Image.open(tmp_path / "shards/audit/suspicious.png").width == 256
    assert shard(source, skip_suspicious=True)["skipped"] == remarks


def test_a_misaligned_set_is_refused(source, shard):
    for file in (source / "labels").iterdir():
        Image.fromarray(np.roll(Image.open(file), -14, 0)).save(file)
    with pytest.raises(InputError, match=r"misaligned.*48 of 48"):
        shard(source)


def test_masks_of_other_faces_are_refused(source, shard):
    files = sorted((source / "labels").iterdir())
    for file, data in zip(files, [file.read_bytes() for file in files[13:] + files[:13]], strict=True):
        file.write_bytes(data)
    with pytest.raises(InputError, match="misaligned with the pictures"):
        shard(source)


@pytest.mark.parametrize(
    ("value", "cause"), [("1", "one domain male"), ("maybe", "'maybe'; it must be 1 or -1"), ("", "unusable")]
)
def test_a_table_without_two_domains_is_refused(source, shard, value, cause):
    (source / "attributes.csv").write_text("file,Male\n" + "".join(f"{n:05d}.png,{value}\n" for n in range(48)))
    with pytest.raises(InputError, match=cause):
        shard(source)


def test_what_is_no_source_is_refused(source, shard, tmp_path):
    (tmp_path / "empty").mkdir()
    os.truncate(shutil.make_archive(tmp_path / "cut", "zip", source), 9000)
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for n in range(9):
            archive.writestr(f"{n}.png", bytes(2**25))
    (source / "attributes.csv").unlink()
    causes = {"absent": "does not exist", "empty": "no pictures", "cut.zip": "complete zip", "bomb.zip": "the limit"}
    for name, cause in (causes | {"source": "which domain"}).items():
        with pytest.raises(InputError, match=cause):
            shard(tmp_path / name)
    assert not list(tmp_path.glob("*shards*"))


@pytest.mark.parametrize("out", ["source", "source/shards", ".", "mine", "mine/manifest.json"])
def test_no_file_of_the_user_is_overwritten(source, shard, tmp_path, out):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/manifest.json").write_text("{}")
    before = source_stamp(str(tmp_path))
    with pytest.raises(InputError, match="Choose a"):
        shard(source, out=out)
    assert source_stamp(str(tmp_path)) == before


def test_the_stamp_follows_the_files(source):
    before = source_stamp(str(source))
    (source / ".DS_Store").touch()
    assert source_stamp(str(source)) == before
    shutil.copy(source / "images/00001.png", source / "images/00000.png")
    assert source_stamp(str(source)) != before


def test_an_interrupted_run_leaves_the_earlier_shards(source, shard, tmp_path):
    class Interrupting(Tracker):
        def progress(self, name, done, total):
            raise KeyboardInterrupt

    earlier = shard(source)["dataset"]
    with pytest.raises(KeyboardInterrupt):
        prepare(str(source), earlier.location, 32, tracker=Interrupting())
    assert Dataset.open(earlier.location) == earlier
    assert {path.name for path in tmp_path.iterdir()} == {"source", "shards"}


def test_a_killed_run_leaves_no_shards_and_no_workers(source, shard, tmp_path):
    script = f"""
from data_prep import prepare, workers
from facialgan.training.tracking import Tracker
class Waiting(Tracker):
    def progress(self, name, done, total):
        if done == total:
            print(flush=True)
            input()
workers.WORTH_A_POOL = 0
prepare({str(source)!r}, {str(tmp_path / "shards")!r}, 32, tracker=Waiting(), workers=2)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        assert psutil.Process(run.pid).children()
        run.send_signal(signal.SIGKILL)
        run.communicate(timeout=60)  # the pipe stays open for as long as any worker lives
    assert not (tmp_path / "shards").exists()
    shard(source)
    assert {path.name for path in tmp_path.iterdir()} == {"source", "shards"}


def test_workers_change_no_byte(pristine, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "WORTH_A_POOL", 0)
    monkeypatch.setattr(workers, "CHUNK_FACES", 5)
    prepare(str(pristine), str(tmp_path), 64, workers=2)
    assert (tmp_path / "manifest.json").read_bytes() == Path(clean.location, "manifest.json").read_bytes()


def test_stock_webdataset_reads_the_tars(pristine, tmp_path, monkeypatch):
    import webdataset

    monkeypatch.setattr(writer, "SHARD_FACES", 10)
    dataset = prepare(str(pristine), str(tmp_path), 64)
    tars = sorted(map(str, tmp_path.glob("train-*.tar")))
    assert len(tars) > 2
    decoders = [webdataset.handle_extension("labels.png", lambda data: data), "rgb8"]
    samples = list(webdataset.WebDataset(tars, shardshuffle=False).decode(*decoders))
    faces = FaceSet(dataset, "train").take(range(dataset.splits["train"]))
    assert np.array_equal([sample["ppm"] for sample in samples], faces.image.permute(0, 2, 3, 1))
    assert [sample["json"]["domain"] for sample in samples] == [dataset.domains[n] for n in faces.domain]
    assert all(sample["labels.png"].startswith(b"\x89PNG") for sample in samples)


def test_the_shard_command(source, clean, tmp_path):
    result = json.loads(command("shard", source, "--out", tmp_path / "a", "--size", 64, "--json").stdout)
    assert (result["samples"], result["domains"], result["skipped"]) == (48, {"female": 24, "male": 24}, [])
    assert (result["splits"], result["fingerprint"]) == (clean.splits, clean.fingerprint)
    assert "not_smiling" in command("shard", source, "--out", tmp_path / "a", "--set", "data.domain=smiling").stdout
    failure = command("shard", tmp_path / "absent", "--out", tmp_path / "b")
    assert (failure.returncode, failure.stderr) == (1, f"Error: {tmp_path / 'absent'} does not exist.\n")


@pytest.mark.parametrize("name", ["shard", "load"])
def test_the_benchmarks_report(name, pristine):
    data = ["--data", pristine] if name == "load" else []
    result = json.loads(command("bench", name, *data, "--size", 32, "--batch", 8, "--json").stdout)
    assert result.keys() >= {"seconds", "batch", "device", "precision", "peak_memory_mb"}
    assert result["seconds"] > 0
