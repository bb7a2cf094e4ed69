import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from data_prep.drawn import draw_face
from facialgan.errors import InputError
from facialgan.images import labels_image, overlay, read_image, read_labels

FACE, LABELS = draw_face(0, 64)
GREY = FACE.convert("L")

pillow_heif.register_heif_opener()


def saved(image, kind="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def distance(data, expected):
    image = read_image(data)
    assert image.mode == "RGB"
    return np.abs(np.asarray(image, float) - np.asarray(expected.convert("RGB"))).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
def test_every_format_comes_out_upright(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert distance(saved(FACE.rotate(90), kind, exif=exif.tobytes(), quality=95 if kind != "TIFF" else None), FACE) < 5


@pytest.mark.parametrize(
    ("image", "kind", "expected"),
    [
        (FACE.convert("CMYK"), "JPEG", FACE),
        (FACE.convert("RGBA"), "PNG", FACE),
        (FACE.quantize(), "PNG", FACE),
        (GREY.convert("LA"), "PNG", GREY),
        (Image.fromarray(np.asarray(GREY, np.uint16) * 257), "PNG", GREY),
        (Image.fromarray(np.asarray(GREY, np.uint16) * 257), "TIFF", GREY),
        (Image.fromarray(np.asarray(GREY, np.float32) / 255), "TIFF", GREY),
        (Image.new("RGBA", (4, 4)), "PNG", Image.new("RGB", (4, 4), "white")),
    ],
)
def test_every_mode_comes_out_as_it_looks(image, kind, expected):
    assert distance(saved(image, kind), expected) < 5


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    assert distance(saved(Image.merge("RGB", FACE.split()[::-1]), icc_profile=swapped), FACE) < 1
    assert distance(saved(FACE, icc_profile=b"junk"), FACE) == 0


def test_a_callers_picture_is_not_touched():
    mine = FACE.copy()
    mine.info["note"] = "mine"
    read_image(mine).paste("black", (0, 0, 64, 64))
    assert (mine.tobytes(), mine.info["note"]) == (FACE.tobytes(), "mine")


def claiming(side):
    data = saved(FACE)
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (saved(FACE, "JPEG")[:-300], "truncated"),
        (saved(FACE, "WEBP")[:-300], ""),
        (saved(FACE, "TIFF")[:-300], ""),
        (saved(FACE, "HEIF")[:-300], ""),
        (b"", "not a JPEG"),
        (saved(FACE, "EPS"), "not a JPEG"),
        (claiming(12_000), "limit of 120 megapixels"),
        (claiming(60_000), "limit of 120 megapixels"),
        (None, "No such file"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, data, cause):
    if data is not None:
        (tmp_path / "me.jpg").write_bytes(data)
    with pytest.raises(InputError, match=rf"me\.jpg cannot be read: .*{cause}"):
        read_image(tmp_path / "me.jpg")


@pytest.mark.parametrize(
    "image",
    [
        labels_image(LABELS),
        labels_image(LABELS).convert("RGB"),
        labels_image(LABELS).convert("RGBA"),
        labels_image(LABELS).remap_palette([4, 2, 0, 1, 3]),
        Image.fromarray(LABELS),
        Image.fromarray(LABELS).convert("RGB"),
        Image.fromarray(LABELS).convert("P"),
        Image.fromarray(LABELS.astype(np.uint16)),
    ],
)
def test_masks_keep_their_classes(image):
    assert np.array_equal(read_labels(saved(image)), LABELS)


def test_a_one_bit_mask_is_zeros_and_ones():
    assert np.array_equal(read_labels(saved(Image.fromarray(LABELS == 2))), LABELS == 2)


def test_a_smoothed_mask_is_refused():
    with pytest.raises(InputError, match="colours are not those of a mask"):
        read_labels(saved(labels_image(LABELS).convert("RGB"), "JPEG"))


def test_an_overlay_tints_the_face_only():
    changed = (np.asarray(overlay(FACE, LABELS)) != np.asarray(FACE)).any(2)
    assert not changed[LABELS == 0].any()
    assert changed[LABELS == 2].all()


def test_an_overlay_tints_any_part_and_the_skin_faintly():
    labels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    black, white = (
        np.asarray(overlay(Image.new("RGB", (16, 16), ground), labels), int) for ground in ("black", "white")
    )
    opacity = 1 - (white - black).mean(2).ravel() / 255
    assert opacity[0] == 0 < opacity[4] < 0.3
    assert np.delete(opacity, [0, 4]).min() > 0.5
    assert black.any(2).sum() == 255
