import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from facialgan.editing import translating
from facialgan.editing.alignment import crop
from facialgan.editing.displacing import displace
from facialgan.labels import SKIN


def noise(*shape):
    return np.random.default_rng(sum(shape)).integers(256, size=(*shape, 3), dtype=np.uint8)


@given(st.floats(0.06, 1.5), st.floats(-1, 1), st.floats(0, 300), st.floats(0, 700))
def test_only_the_area_of_the_field_changes(scale, angle, x, y):
    turn = scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = np.column_stack([turn, (32, 47) - turn @ (x, y)])  # the mouth is at (x, y), perhaps at the photo's edge
    photo, field = Image.fromarray(noise(700, 300)), np.zeros((64, 64, 2), np.float32)
    field[44:52, 24:40] = 1.5
    displace(result := photo.copy(), matrix, field)
    rows, columns = np.nonzero((np.asarray(result) != photo).any(2))
    in_crop = (matrix @ [columns + 0.5, rows + 0.5, np.ones(len(rows))]).astype(int)
    assert len(rows)
    assert ndimage.distance_transform_edt(field[..., 0] == 0)[in_crop[1], in_crop[0]].max() <= 1.5


def test_a_crop_goes_back_where_it_came_from():
    photo = Image.fromarray(noise(12, 10)).resize((1000, 1200), Image.Resampling.BICUBIC)
    matrix = np.array([[0.3, -0.1, 30], [0.1, 0.3, -100]])
    face = np.asarray(crop(photo, matrix, 256))
    patch = translating.restyled(face, face, np.zeros((256, 256), np.uint8))
    assert np.abs(np.asarray(translating.paste(photo, matrix, patch), int) - photo).mean() < 0.3


def test_a_new_backdrop_meets_the_photo_while_the_face_keeps_its_style():
    labels = np.pad(np.full((40, 32), SKIN, np.uint8), ((12, 12), (16, 16)))
    pixels = translating.restyled(
        np.full((64, 64, 3), 40, np.uint8), np.full((64, 64, 3), 220, np.uint8), labels
    ).pixels
    assert pixels[32, 2].min() > 190
    assert pixels[20:44, 22:42].max() < 45
