"""Edits with no restyle, and the hard cases of real photos, on drawn faces with their own masks."""

import io
import zipfile

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy.spatial import KDTree

from data_prep.drawn import draw_face
from facialgan import FaceEditor, masks
from facialgan.bundle import Bundle
from facialgan.editing.alignment import TEMPLATE
from facialgan.editing.detection import Face
from facialgan.editing.displacing import displace
from facialgan.editing.request import EditRequest
from facialgan.errors import InputError
from facialgan.images import labels_image, read_image
from facialgan.labels import BACKGROUND, EYES, NOSE, SKIN
from facialgan.warping.anatomy import distance_to
from tests.retouched import SCHEME, drawn_seed, retouched_bundle
from tests.tiny_model import tiny_model

SIDE = 384
FACE, LABELS = draw_face(drawn_seed(smiling=False), SIDE, merged=False)
GRAINY = Image.fromarray(
    (np.asarray(FACE) + np.random.default_rng(0).normal(0, 6, (SIDE, SIDE, 1))).clip(0, 255).astype(np.uint8)
)


@pytest.fixture(scope="module")
def retoucher(tmp_path_factory):
    retouched_bundle().save(folder := tmp_path_factory.mktemp("retouched"))
    return FaceEditor.load(folder)


def edit(editor, photo=FACE, labels=LABELS, **options):
    return editor.edit(photo, aligned=True, source_mask=labels_image(labels), **options)


def changed(result, photo):
    return (np.asarray(result.image) != np.asarray(photo)).any(2)


def grain(picture, area):
    return cv2.Laplacian(np.asarray(picture, np.float32)[..., 1], -1)[area].std()


def finding(editor, *corners, score=0.95):
    """The editor, with a detector that finds a face in each square of `SIDE` with one of these left edges."""

    class Detector:
        def detect(self, photo):
            boxes = [(left + 0.2 * SIDE, 0.2 * SIDE, left + 0.8 * SIDE, 0.92 * SIDE) for left in corners]
            return [Face(box, TEMPLATE * SIDE + (left, 0), score) for box, left in zip(boxes, corners, strict=True)]

    editor = FaceEditor(editor)
    editor.locate.detector = Detector()
    return editor


def test_a_field_moves_the_photos_own_pixels_at_any_scale_and_angle():
    photo = Image.fromarray(np.random.default_rng(0).integers(256, size=(900, 700, 3), dtype=np.uint8))
    field = np.zeros((256, 256, 2), np.float32)
    field[100:150, 100:150] = (2, 0)
    displace(result := photo.copy(), np.array([[0, 0.5, -100], [-0.5, 0, 300]]), field)  # the face is on its side
    before, after = np.asarray(photo), np.asarray(result)
    assert np.array_equal(after[404:496, 304:396], before[408:500, 304:396])
    outside = np.pad(np.zeros((108, 108), bool), ((396, 396), (296, 296)), constant_values=True)
    assert np.array_equal(after[outside], before[outside])


def test_a_reshape_keeps_the_grain_and_never_calls_the_generator():
    editor = FaceEditor(retouched_bundle())
    editor.engine.generator = None
    result = edit(editor, GRAINY, scale={"nose": (0.85, 1), "mouth": 1.2}, smile=0.2)
    nose = distance_to(LABELS != NOSE) > 8
    assert changed(result, GRAINY)[nose].mean() > 0.5
    assert 0.75 < grain(result.image, nose) / grain(GRAINY, nose) < 1.25
    assert not changed(result, GRAINY)[: SIDE // 4].any()


def test_what_is_painted_gets_the_photos_grain(retoucher):
    results = [edit(retoucher, photo, open_mouth=1).image for photo in (FACE, GRAINY)]
    portrait = retoucher.open(FACE, EditRequest(aligned=True, source_mask=labels_image(LABELS)))
    opened = retoucher.plan(portrait, EditRequest(open_mouth=1)).deformation.result.shape("mouth")
    inside = distance_to(~masks.resized(opened, SIDE)) > 3
    assert grain(results[0], inside) < 0.6 * grain(results[1], inside)
    assert 0.6 < grain(results[1], inside) / grain(GRAINY, distance_to(LABELS != SKIN) > 4) < 1.3


@pytest.mark.parametrize("option", ["mask", "source_mask"])
def test_a_mask_of_the_parts_alone_takes_its_skin_from_the_segmenter(editor, option):
    own = np.asarray(editor.segment(FACE, aligned=True))
    by_own, by_parts = (
        editor.edit(FACE, aligned=True, seed=1, **{option: labels_image(mask)}).image
        for mask in (own, np.where(own == SKIN, BACKGROUND, own))
    )
    assert (own == SKIN).any()
    assert np.array_equal(by_own, by_parts)


def test_a_mask_of_five_classes_means_what_it_did(retoucher):
    five = SCHEME.merge(LABELS)
    assert not changed(edit(retoucher, mask=labels_image(five)), FACE).any()
    by_five, by_all = (
        np.asarray(edit(retoucher, mask=labels_image(masks.transform(labels, NOSE, 1.2, scheme=scheme))).image)
        for labels, scheme in ((five, SCHEME.merged), (LABELS, SCHEME))
    )
    assert np.array_equal(by_five, by_all)
    assert not np.array_equal(by_five, FACE)


@pytest.mark.parametrize("colours", [("black", "white"), ((40, 20, 0), (255, 240, 200))])
@pytest.mark.parametrize("options", [{"seed": 1}, {"smile": 1}])
def test_a_monochrome_photo_stays_so(retoucher, colours, options):
    photo = ImageOps.colorize(FACE.convert("L"), *colours)
    result = edit(retoucher, photo, **options)
    curve = np.asarray(ImageOps.colorize(Image.linear_gradient("L"), *colours), float)[:, 0]
    off_the_curve, _ = KDTree(curve).query(np.asarray(result.image)[changed(result, photo)])
    assert np.quantile(off_the_curve, 0.95) < 5


def test_transparency_is_kept_and_follows_the_jaw(retoucher):
    cut_out = FACE.copy()
    cut_out.putalpha(Image.fromarray(cv2.blur(255 * (SCHEME.merge(LABELS) != BACKGROUND).astype(np.uint8), (5, 5))))
    result = edit(retoucher, cut_out, scale={"jaw": (0.85, 1)})
    before, after = np.asarray(cut_out), np.asarray(Image.open(io.BytesIO(result.encode("png"))))
    assert np.array_equal(after[:120], before[:120])
    assert after[300, :, 3].sum() / before[300, :, 3].sum() == pytest.approx(0.85, abs=0.05)
    assert np.array_equal(np.asarray(edit(retoucher, cut_out, seed=1).image)[..., 3], before[..., 3])
    assert Image.open(io.BytesIO(result.encode("jpg"))).getpixel((2, 2)) == (255, 255, 255)


@pytest.mark.parametrize("options", [{"seed": 1}, {"smile": 1, "scale": {"mouth": 1.3}}])
def test_what_is_in_front_of_the_face_stays(retoucher, options):
    photo, labels, straw = np.array(FACE), LABELS.copy(), np.s_[285:, 188:198]
    photo[straw], labels[straw] = (0, 0, 255), BACKGROUND
    result = changed(edit(retoucher, Image.fromarray(photo), labels, **options), photo)
    assert result.any()
    assert not result[straw].any()


def test_an_animation_gets_a_notice_that_names_its_frames(retoucher):
    FACE.save(file := io.BytesIO(), "GIF", save_all=True, append_images=[FACE.rotate(3), FACE.rotate(6)])
    assert "has 3 frames" in edit(retoucher, file.getvalue(), smile=0.2).notices[0]
    assert not edit(retoucher, smile=0.2).notices


def test_glasses_are_painted_over_and_nothing_else_is(retoucher):
    labels = LABELS.copy()
    labels[165:205, 100:285] = labels[LABELS == EYES] = SCHEME.numbers["glasses"]
    assert "their lenses are dark" in edit(retoucher, labels=labels, remove=["glasses"]).notices[0]
    labels[eyes := LABELS == EYES] = EYES
    painted = changed(edit(retoucher, labels=labels, remove=["glasses"]), FACE)
    rows = np.nonzero(painted)[0]
    assert not painted[eyes].any()
    assert 145 < rows.min() < rows.max() < 225
    bare = edit(retoucher, remove=["glasses"])
    assert "no glasses were found" in bare.notices[0]
    assert not changed(bare, FACE).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"open_mouth": 0.5}, "no painter of teeth"),
        ({"remove": ["glasses"]}, "no painter of glasses"),
        ({"remove": ["hat"]}, "'hat' cannot be removed"),
        ({"scale": {"nose": (1, 1, 1)}}, "one number, or two"),
        ({"scale": {"brows": 1.1}}, "The parts are eyes, mouth, nose, jaw"),
        ({"face": "both"}, "a number, or 'all'"),
        ({"face": "all", "mask": FACE}, "A mask is of one face"),
    ],
)
def test_what_a_model_cannot_do_is_refused(editor, options, message):
    with pytest.raises(InputError, match=message):
        editor.edit(FACE, aligned=True, **options)


def test_all_faces_are_edited_as_each_would_be_alone():
    pair = Image.fromarray(np.hstack([FACE, FACE]))
    editor = finding(Bundle.load(tiny_model()), 0, SIDE)
    first, second, both = (np.asarray(editor.edit(pair, scale={"jaw": 0.9}, face=face).image) for face in (1, 2, "all"))
    assert np.array_equal(both, np.hstack([first[:, :SIDE], second[:, SIDE:]]))
    assert np.array_equal(first[:, SIDE:], FACE)
    assert not np.array_equal(second[:, SIDE:], FACE)


@pytest.mark.parametrize("options", [{"seed": 1}, {"scale": {"jaw": 1.4}}])
def test_a_face_close_by_is_untouched(options):
    pair = Image.fromarray(np.hstack([np.asarray(FACE)[:, :300], np.asarray(FACE)[:, 80:]]))
    result = changed(finding(Bundle.load(tiny_model()), 0, 220).edit(pair, **options), pair)
    assert result[:, :300].any()
    assert not result[160:290, 325:].any()


def test_a_doubtful_detection_gets_a_notice():
    notices = [finding(Bundle.load(tiny_model()), 0, score=score).open(FACE).notices for score in (0.78, 0.95)]
    assert "may not be a person's. It scores 0.78" in notices[0][0]
    assert not notices[1]


@pytest.mark.parametrize("angle", [40, 90, 150, 180, 225, 300])
def test_a_real_face_is_found_at_any_angle(detector, shared, angle):
    with zipfile.ZipFile(shared / "data/portraits.zip") as files:
        photo = read_image(files.read("f-0.jpg")).resize((400, 400))
    (upright,), (turned,) = (detector.detect(photo.rotate(by, Image.Resampling.BICUBIC)) for by in (0, angle))
    expected = (upright.points - 200) @ (1, 1j) * np.exp(-1j * np.radians(angle))
    assert np.abs((turned.points - 200) @ (1, 1j) - expected).max() < 8
