import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from data_prep.drawn import draw_face
from data_prep.shapes import MISALIGNED, doubts, resize_labels
from data_prep.sources.part_masks import merge_parts, read_band
from facialgan.errors import InputError
from facialgan.labels import EYES, MOUTH, NOSE, PARTS, SKIN


def png(pixels, mode="RGB"):
    stream = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(stream, "PNG")
    return stream.getvalue()


@given(
    arrays(np.uint8, (12, 9), elements=st.sampled_from([0, 1, 255]), fill=st.just(0)),
    st.integers(1, 3),
    st.sampled_from(["NONE", "SUB", "UP", "AVG", "PAETH", "pillow"]),
    st.booleans(),
)
def test_decoding_only_a_band_gives_the_whole_picture(pixels, repeats, png_filter, colour):
    pixels = pixels.repeat(repeats, 0)
    if png_filter == "pillow":
        data = png(pixels, "RGB" if colour else "L")
    else:
        options = [cv2.IMWRITE_PNG_FILTER, getattr(cv2, f"IMWRITE_PNG_FILTER_{png_filter}")]
        data = cv2.imencode(".png", np.dstack([pixels] * 3) if colour else pixels, options)[1].tobytes()
    band = read_band(data, "part.png")
    whole = np.zeros((band.height, band.rows.width), np.uint8)
    whole[band.top : band.top + band.rows.height] = band.rows
    assert np.array_equal(whole, pixels)


def test_black_rows_are_left_out_and_damage_is_named():
    pixels = np.zeros((64, 64), np.uint8)
    pixels[20:24, 5:9] = 255
    assert read_band(png(pixels), "part.png").rows.height < 8
    with pytest.raises(InputError, match=r"part\.png cannot be read"):
        read_band(png(pixels)[:60], "part.png")


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "1", "P"])
def test_parts_are_merged_in_one_order(mode):
    widths = {"u_lip": 1, "nose": 2, "l_eye": 3, "skin": 4}
    parts = {part: (part, png(np.uint8([[255] * n + [0] * (5 - n)]), mode)) for part, n in widths.items()}
    assert merge_parts(parts).tolist() == [[MOUTH, NOSE, EYES, SKIN, 0]]


@pytest.mark.parametrize("row", range(96, 104))
def test_a_thin_brow_survives_shrinking_wherever_it_lies(row):
    labels = np.full((256, 256), SKIN, np.uint8)
    labels[row : row + 3, 60:120] = EYES
    assert 2 <= (resize_labels(labels, 32) == EYES).sum() <= 7


@given(st.integers(0, 99), st.sampled_from([32, 64, 256]), st.sampled_from([128, 150]))
def test_resizing_keeps_areas_and_favours_no_side(seed, size, side):
    labels = draw_face(seed, side)[1]
    resized = resize_labels(labels, size)
    for part in (*PARTS.values(), SKIN):
        assert (resized == part).mean() == pytest.approx((labels == part).mean(), rel=0.15, abs=1 / size**2)
    if side == 128:
        assert np.array_equal(resize_labels(labels[:, ::-1], size), resized[:, ::-1])


def test_odd_masks_are_doubted():
    labels = draw_face(0, 64)[1]
    assert doubts(np.where(labels == MOUTH, SKIN, labels)) == ("its mask has no mouth",)
    assert "to the nose" in doubts(np.where(labels == SKIN, NOSE, labels))[0]
    assert MISALIGNED in doubts(np.roll(labels, -12, 0))
