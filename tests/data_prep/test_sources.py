"""Each kind of source, as users have it."""

import json
import shutil
import unicodedata
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from data_prep.drawn import draw_face
from facialgan.bundle import Bundle
from facialgan.config.model import ModelConfig
from facialgan.data.records import Records
from facialgan.data.shards import FaceSet
from facialgan.errors import InputError
from facialgan.labels import CELEBAMASK, EYES, FIVE, MOUTH, NOSE, SKIN
from facialgan.networks.segmenter import Segmenter


def stored(result, name):
    return Records(result["dataset"]).read(int(result["files"][name]["key"]))


def five_parts(result, name):
    return result["dataset"].scheme.merged.group(stored(result, name)[1])


def relabel(source, change):
    for file in (source / "labels").iterdir():
        Image.fromarray(np.uint8(change(np.array(Image.open(file))))).save(file)


def with_all_classes(labels):
    """A drawn face's map in CelebAMask-HQ's numbering, with hair, clothes and the rest around it."""
    rows, columns = np.indices(labels.shape)
    around = np.select([rows < n for n in (3, 40, 42, 44, 46, 52, 54, 58)], [14, 13, 8, 9, 15, 0, 16, 17], 18)
    eyes = np.where(rows < 28, 6, 4) + (columns < 32)
    mouth = np.clip(rows - 47, -1, 1)
    skin = np.where(rows == 34, 3, 1)
    return np.choose(labels, [around, eyes, np.choose(mouth + 1, [11, 10, 12]), 2, skin])


# Each of CelebAMask-HQ's classes in the other numberings.
NUMBERINGS = {
    "celebamask": np.arange(19),
    "bisenet": np.array([0, 1, 10, 6, 4, 5, 2, 3, 7, 8, 11, 12, 13, 17, 18, 9, 15, 14, 16]),
    "facialgan": np.array([0, 4, 3, 8, 1, 1, 5, 5, 9, 9, 2, 6, 6, 7, 12, 13, 13, 10, 11]),
}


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
    found, expected = (FaceSet(dataset, "val").take(range(6)) for dataset in (shard(source)["dataset"], clean))
    assert torch.equal(found.labels, expected.labels)
    with pytest.raises(InputError, match=f"only when read as {name}"):
        shard(source, labels="facialgan")


@pytest.mark.parametrize("name", NUMBERINGS)
def test_every_class_is_kept_also_when_shards_are_resized(source, shard, pristine, tmp_path, name):
    relabel(source, lambda labels: NUMBERINGS[name][with_all_classes(labels)])
    result, classes = shard(source), with_all_classes(np.array(Image.open(pristine / "labels/00005.png")))
    scheme = CELEBAMASK.of_masks if name == "facialgan" else CELEBAMASK
    assert (result["dataset"].scheme, result["suspicious"]) == (scheme, [])
    expected = NUMBERINGS[name][classes] if name == "facialgan" else classes
    assert np.array_equal(stored(result, "images/00005.png")[1], expected)
    smaller = shard(tmp_path / "shards", 32, out="smaller")
    assert smaller["dataset"].scheme == scheme
    assert set(stored(smaller, "images/00005.png")[1].flat) == set(expected.flat)


@pytest.mark.parametrize("part", ["eyes", "nose", "mouth"])
@pytest.mark.parametrize("name", [*NUMBERINGS, "five"])
def test_a_part_that_no_face_has_is_noted_once(source, shard, tmp_path, name, part):
    relabel(source, lambda labels: np.where(labels == FIVE.numbers[part], SKIN, labels))
    if name != "five":
        relabel(source, lambda labels: NUMBERINGS[name][with_all_classes(labels)])
    for result in (shard(source, skip_suspicious=True), shard(tmp_path / "shards", 32, out="smaller")):
        assert result["dataset"].scheme.merged.lacking == (part,)
        assert (result["samples"], result["suspicious"]) == (48, [])
        assert sum(part in note for note in result["notes"]) == 1


def test_the_scheme_is_part_of_the_fingerprint(source, shard):
    relabel(source, lambda labels: labels == EYES)
    first, second = (shard(source, labels=name, out=name) for name in ("celebamask", "facialgan"))
    assert np.array_equal(stored(first, "images/00005.png")[1], stored(second, "images/00005.png")[1])
    assert first["fingerprint"] != second["fingerprint"]


def test_five_classes_and_the_first_format_keep_their_scheme(source, shard, tmp_path):
    assert shard(source)["dataset"].scheme == FIVE
    manifest = json.loads((file := tmp_path / "shards/manifest.json").read_text())
    del manifest["scheme"]
    file.write_text(json.dumps(manifest | {"format_version": 1}))
    assert shard(tmp_path / "shards", 32, out="smaller")["dataset"].scheme == FIVE


def test_maps_that_cannot_settle_it_need_its_name(source, shard):
    for file in (source / "labels").iterdir():
        Image.fromarray(np.uint8([0, 4, 1, 1, 1])[np.array(Image.open(file))]).save(file)
    with pytest.raises(InputError, match=r"data\.labels=NAME: celebamask, bisenet, facialgan"):
        shard(source)
    assert shard(source, labels="bisenet")["dataset"].scheme.merged.lacking == ("mouth", "nose")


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
    assert np.array_equal(five_parts(result, "CelebA-HQ-img/3.jpg"), draw_face(3, 64)[1])
    assert np.array_equal(stored(result, "CelebA-HQ-img/3.jpg")[1], np.uint8([13, 4, 11, 2, 1])[draw_face(3, 64)[1]])


def test_stargan_folders_are_joined_to_the_masks(celebamask, shard, tmp_path):
    for n, line in enumerate((celebamask / "CelebA-HQ-to-CelebA-mapping.txt").read_text().splitlines()[1:]):
        folder = tmp_path / "celeba_hq" / ("val" if n < 4 else "train") / ("male" if n % 2 or n == 0 else "female")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(celebamask / f"CelebA-HQ-img/{n}.jpg", folder / line.split()[2])
    result = shard(tmp_path / "celeba_hq", masks=str(celebamask))
    assert result["counts"]["val"] == {"female": 1, "male": 3}
    assert result["dataset"].smiles
    assert np.array_equal(five_parts(result, "train/male/162771.jpg"), draw_face(5, 64)[1])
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
    name = "CelebAMask-HQ/CelebA-HQ-img/1.jpg"
    pixels, labels = stored(result, name)[0], five_parts(result, name)
    assert np.abs(pixels - np.asarray(plain, float)).mean() < 1
    assert ((labels == NOSE) != (np.asarray(nose.reduce(2)) > 127)).sum() < 0.05 * (labels == NOSE).sum()


def test_real_label_maps_and_the_same_out_of_step(shared, shard, tmp_path):
    with zipfile.ZipFile(shared / "data/faces-4000.zip") as archive:
        names = [name for n in range(80) for name in (f"images/{n}.webp", f"labels/{n}.png")]
        archive.extractall(tmp_path / "real", [*names, "attributes.csv"])
    result = shard(tmp_path / "real", 32)
    assert (result["samples"], result["dataset"].scheme) == (80, replace(CELEBAMASK, lacking=("hat",)))
    assert {"file": "images/1.webp", "reason": "its mask has no eyes"} in result["suspicious"]
    for n in range(1, 80):
        (tmp_path / f"real/labels/{n}.png").replace(tmp_path / f"real/labels/{n - 1}.png")
    with pytest.raises(InputError, match="masks are misaligned with the pictures"):
        shard(tmp_path / "real")


@pytest.fixture(scope="module", params=[FIVE, CELEBAMASK], ids=["five", "all"])
def scheme(request):
    return request.param


@pytest.fixture(scope="module")
def labeller(tmp_path_factory, scheme):
    """A bundle whose segmenter calls everything skin."""
    segmenter = Segmenter(32, 2, 2, scheme)
    with torch.no_grad():
        segmenter.to_masks.weight.zero_()
        segmenter.to_masks.bias.copy_(torch.tensor([-1] * len(scheme.features) + [1]))
    folder = tmp_path_factory.mktemp("labeller")
    Bundle(ModelConfig(32, 4, 8, mapping_width=8), ("female", "male"), segmenter).save(folder)
    return folder


def test_photos_are_found_aligned_and_model_labelled(shared, shard, labeller, scheme, tmp_path):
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
    assert result["dataset"].scheme == scheme.of_masks.seen_in([SKIN])
    points = Detector(detector).detect(Image.fromarray(pixels))[0].points / 128
    assert np.abs(points - TEMPLATE)[[0, 1, 3, 4]].max() < 0.05


def test_a_model_is_asked_for_only_without_masks(source, shard):
    def absent():
        raise InputError("No model is registered.")

    assert shard(source, model=absent)["samples"] == 48
    shutil.rmtree(source / "labels")
    with pytest.raises(InputError, match=r"has no masks.*No model is registered"):
        shard(source, model=absent)
