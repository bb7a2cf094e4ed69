"""Each kind of source, as users have it."""

import shutil
import unicodedata
import zipfile

import numpy as np
import pytest
import torch
from PIL import Image

from data_prep.drawn import draw_face
from facialgan.bundle import Bundle
from facialgan.config.model import ModelConfig
from facialgan.data.records import Records
from facialgan.errors import InputError
from facialgan.labels import EYES, MOUTH, NOSE, SKIN
from facialgan.networks import Segmenter


def stored(result, name):
    return Records(result["dataset"]).read(int(result["files"][name]["key"]))


def into_folders(source, domains):
    (source / "attributes.csv").unlink()
    for kind in ("images", "labels"):
        for n, file in enumerate(sorted((source / kind).iterdir())):
            (folder := source / kind / domains[n % len(domains)]).mkdir(exist_ok=True)
            file.rename(folder / f"{n // len(domains)}.png")


def test_pixels_and_labels_are_stored_without_loss(source, shard):
    pixels, labels = stored(shard(source), "images/00005.png")
    assert np.array_equal(pixels, Image.open(source / "images/00005.png"))
    assert np.array_equal(labels, Image.open(source / "labels/00005.png"))


def test_a_messy_zip_gives_the_same_bytes(source, shard, clean, tmp_path):
    table = (source / "attributes.csv").read_text().replace(",", ";").upper()
    for n in range(48):
        name, suffix = f"Zoë no. {47 - n}", ("TIF", "WebP", "PNG")[n % 3]
        table = table.replace(f"{n:05d}.PNG", f"{name}.{suffix}")
        image, labels = (source / kind / f"{n:05d}.png" for kind in ("images", "labels"))
        Image.open(image).save(image.with_name(f"{unicodedata.normalize('NFD', name)}.{suffix}"), lossless=True)
        Image.open(labels).convert("RGB").save(labels.with_name(f"{name}.png"))
        image.unlink()
        labels.unlink()
    (source / "labels").rename(source / "my maps")
    (source / "attributes.csv").write_text(f"Our faces\n\n{table}", encoding="utf-8-sig", newline="\r\n")
    (source / "__MACOSX").mkdir()
    for junk in (".DS_Store", "images/._1.png", "images/Thumbs.db", "__MACOSX/1.png", "README.txt"):
        (source / junk).write_text("junk")
    result = shard(shutil.make_archive(tmp_path / "faces", "zip", tmp_path, "source"))
    assert (result["fingerprint"], result["skipped"]) == (clean.fingerprint, [])
    for file in (tmp_path / "shards").glob("*.*"):
        with open(f"{clean.location}/{file.name}", "rb") as expected:  # noqa: PTH123
            assert file.read_bytes() == expected.read()


@pytest.mark.parametrize(("name", "classes"), [("celebamask", [13, 4, 11, 2, 1]), ("bisenet", [17, 4, 12, 10, 1])])
def test_the_maps_settle_their_numbering(source, shard, clean, name, classes):
    for file in (source / "labels").iterdir():
        Image.fromarray(np.uint8(classes)[np.array(Image.open(file))]).save(file)
    assert shard(source)["fingerprint"] == clean.fingerprint
    with pytest.raises(InputError, match=f"only when read as {name}"):
        shard(source, labels="facialgan")


def test_maps_that_cannot_settle_it_need_its_name(source, shard):
    for file in (source / "labels").iterdir():
        Image.fromarray(np.uint8([0, 4, 1, 1, 1])[np.array(Image.open(file))]).save(file)
    with pytest.raises(InputError, match=r"data\.labels=NAME: celebamask, bisenet, facialgan"):
        shard(source)
    assert len(shard(source, labels="bisenet")["suspicious"]) == 48


def test_domains_from_folders_whose_files_share_names(source, shard, pristine):
    into_folders(source, ["Young", "middle aged", "old"])
    result = shard(source)
    assert result["domains"] == {"middle aged": 16, "old": 16, "young": 16}
    assert np.array_equal(stored(result, "images/old/1.png")[1], Image.open(pristine / "labels/00005.png"))
    (source / "images/child").mkdir()
    with pytest.raises(InputError, match="Domain child is empty"):
        shard(source)


def test_domains_from_any_columns(source, shard):
    assert shard(source, domain="SMILING")["domains"] == {"not_smiling": 24, "smiling": 24}
    assert shard(source, domain="Male+Smiling")["domains"]["female+not_smiling"] == 12
    with pytest.raises(InputError, match=r"column age, which no table has\. The columns are file, identity, male"):
        shard(source, domain="Age")


def test_masks_and_table_may_lie_elsewhere(source, shard, clean, tmp_path):
    masks, table = ((source / name).rename(tmp_path / name) for name in ("labels", "attributes.csv"))
    assert shard(source, masks=str(masks), table=str(table))["fingerprint"] == clean.fingerprint


@pytest.fixture
def celebamask(tmp_path):
    """12 faces: 6 in the official train split, 4 in val, 2 in test."""
    root = tmp_path / "CelebAMask-HQ"
    images, masks = root / "CelebA-HQ-img", root / "CelebAMask-HQ-mask-anno" / "0"
    images.mkdir(parents=True)
    masks.mkdir(parents=True)
    mapping, table = ["idx  orig_idx  orig_file"], ["12", "Male Smiling"]
    for n, index in enumerate([0, 1, 2, 3, 4, 162770, 162771, 162772, 162773, 182637, 182638, 182639]):
        draw_face(n, 128)[0].save(images / f"{n}.jpg")
        labels = draw_face(n, 64)[1]
        shapes = {"skin": labels > 0, "l_eye": labels == EYES, "nose": labels == NOSE, "u_lip": labels == MOUTH}
        for part, shape in (shapes | {"hair": labels == 0}).items():
            Image.fromarray(shape).convert("RGB").save(masks / f"{n:05d}_{part}.png")
        mapping.append(f"{n}   {index}   {index + 1:06d}.jpg")
        table.append(f"{n}.jpg  {1 if n % 2 else -1} 1")
    (root / "CelebA-HQ-to-CelebA-mapping.txt").write_text("\n".join(mapping))
    (root / "CelebAMask-HQ-attribute-anno.txt").write_text("\n".join(table))
    return root


def test_celebamask_keeps_its_official_split(celebamask, shard):
    result = shard(celebamask)
    splits = [result["files"][f"CelebA-HQ-img/{n}.jpg"]["split"].replace("select", "train") for n in range(12)]
    assert splits == ["train"] * 6 + ["val"] * 4 + ["test"] * 2
    assert np.array_equal(stored(result, "CelebA-HQ-img/3.jpg")[1], draw_face(3, 64)[1])


def test_stargan_folders_are_joined_to_the_masks(celebamask, shard, tmp_path):
    for n, line in enumerate((celebamask / "CelebA-HQ-to-CelebA-mapping.txt").read_text().splitlines()[1:]):
        folder = tmp_path / "celeba_hq" / ("val" if n < 4 else "train") / ("male" if n % 2 or n == 0 else "female")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(celebamask / f"CelebA-HQ-img/{n}.jpg", folder / line.split()[2])
    result = shard(tmp_path / "celeba_hq", masks=str(celebamask))
    assert result["counts"]["val"] == {"female": 1, "male": 3}
    assert result["dataset"].smiles
    assert np.array_equal(stored(result, "train/male/162771.jpg")[1], draw_face(5, 64)[1])
    (tmp_path / "both").mkdir()
    for name in ("celeba_hq", "CelebAMask-HQ"):
        (tmp_path / name).rename(tmp_path / "both" / name)
    assert shard(tmp_path / "both")["fingerprint"] == result["fingerprint"]


def test_shards_are_a_source(source, shard, tmp_path):
    first = shard(source)
    assert shard(tmp_path / "shards", out="unused")["dataset"] == first["dataset"]
    smaller = shard(tmp_path / "shards", 32, out="smaller")
    assert (smaller["size"], smaller["files"], smaller["identities"]) == (32, first["files"], 8)
    with pytest.raises(InputError, match="are of 64 px"):
        shard(tmp_path / "shards", 128, out="larger")


def test_real_celebamask(shared, shard):
    result = shard(shared / "data/CelebAMask-HQ-27.zip", 256)
    assert (result["samples"], result["skipped"], result["suspicious"]) == (27, [], [])
    assert all(result["counts"][split][domain] for split in ("train", "val") for domain in ("female", "male"))
    with zipfile.ZipFile(shared / "data/CelebAMask-HQ-27.zip") as archive:
        plain = Image.open(archive.open("CelebAMask-HQ/CelebA-HQ-img/1.jpg")).resize((256, 256), Image.LANCZOS)
        nose = Image.open(archive.open("CelebAMask-HQ/CelebAMask-HQ-mask-anno/0/00001_nose.png")).convert("L")
    pixels, labels = stored(result, "CelebAMask-HQ/CelebA-HQ-img/1.jpg")
    assert np.abs(pixels - np.asarray(plain, float)).mean() < 1
    assert ((labels == NOSE) != (np.asarray(nose.reduce(2)) > 127)).sum() < 0.05 * (labels == NOSE).sum()


def test_real_label_maps_and_the_same_out_of_step(shared, shard, tmp_path):
    with zipfile.ZipFile(shared / "data/faces-4000.zip") as archive:
        names = [name for n in range(80) for name in (f"images/{n}.webp", f"labels/{n}.png")]
        archive.extractall(tmp_path / "real", [*names, "attributes.csv"])
    result = shard(tmp_path / "real", 32)
    assert result["samples"] == 80
    assert {"file": "images/1.webp", "reason": "its mask has no eyes"} in result["suspicious"]
    for n in range(1, 80):
        (tmp_path / f"real/labels/{n}.png").replace(tmp_path / f"real/labels/{n - 1}.png")
    with pytest.raises(InputError, match="masks are misaligned with the pictures"):
        shard(tmp_path / "real")


@pytest.fixture(scope="module")
def labeller(tmp_path_factory):
    """A bundle whose segmenter calls everything skin."""
    segmenter = Segmenter(32, 2, 2)
    with torch.no_grad():
        segmenter.to_masks.weight.zero_()
        segmenter.to_masks.bias.copy_(torch.tensor([-1, -1, -1, 1]))
    folder = tmp_path_factory.mktemp("labeller")
    Bundle(ModelConfig(32, 4, 8, mapping_width=8), ("female", "male"), segmenter).save(folder)
    return folder


def test_photos_are_found_aligned_and_model_labelled(shared, shard, labeller, tmp_path):
    from facialgan.editing.alignment import TEMPLATE
    from facialgan.editing.detection import Detector

    with zipfile.ZipFile(shared / "data/lfw-100.zip") as archive:
        for person, domain in enumerate("aabb"):
            archive.extractall(tmp_path / "photos" / domain, [f"person-{person}/0{n}.jpg" for n in (1, 2)])
    Image.new("RGB", (300, 200), "green").save(tmp_path / "photos/a/person-0/lawn.jpg")
    detector = str(shared / "models/yunet.onnx")
    result = shard(tmp_path / "photos", 128, model=lambda: labeller, detector=detector, identity="folders")
    assert (result["domains"], result["identities"], result["masks"]) == ({"a": 4, "b": 4}, 4, "model-labelled")
    assert result["skipped"] == [{"file": "a/person-0/lawn.jpg", "reason": "no face was found in it"}]
    pixels, labels = stored(result, "b/person-2/01.jpg")
    assert (labels == SKIN).all()
    points = Detector(detector).detect(Image.fromarray(pixels))[0].points / 128
    assert np.abs(points - TEMPLATE)[[0, 1, 3, 4]].max() < 0.05


def test_a_model_is_asked_for_only_without_masks(source, shard):
    def absent():
        raise InputError("No model is registered.")

    assert shard(source, model=absent)["samples"] == 48
    shutil.rmtree(source / "labels")
    with pytest.raises(InputError, match=r"has no masks.*No model is registered"):
        shard(source, model=absent)
