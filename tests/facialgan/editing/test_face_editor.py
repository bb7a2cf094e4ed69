import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy import ndimage

from data_prep.drawn import draw_face
from facialgan import FaceEditor, masks
from facialgan.bundle import Bundle
from facialgan.editing.output import SOURCE_TYPE
from facialgan.editing.request import EditRequest
from facialgan.errors import InputError
from facialgan.images import labels_image
from facialgan.labels import MOUTH, NOSE
from tests.tiny_model import tiny_model

FACE, LABELS = draw_face(0, 128)
REFERENCE, _ = draw_face(1, 96)


def pixels(editor, **options):
    return np.asarray(editor.edit(FACE, aligned=True, **options).image)


def changed(result, photo=FACE):
    return (np.asarray(result) != np.asarray(photo)).any(2)


def test_the_editor_needs_no_services_and_the_package_no_torch():
    script = f"""
import sys, facialgan.errors
assert "torch" not in sys.modules
from facialgan import FaceEditor
from PIL import Image
FaceEditor.load({str(tiny_model())!r}).edit(Image.new("RGB", (40, 40)), seed=1, aligned=True)
assert not {{"ray", "prefect", "mlflow", "pydantic"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_reshaping_two_parts_changes_them_and_nothing_else(editor):
    result = pixels(editor, source_mask=labels_image(LABELS), scale={"nose": 1.3}, smile=0.8)
    target = masks.transform(masks.smile(LABELS, 0.8), NOSE, 1.3)
    area = np.isin(LABELS, (MOUTH, NOSE)) | np.isin(target, (MOUTH, NOSE))
    for part in (MOUTH, NOSE):  # the drawing is flat inside them, so it is their edges that show the move
        assert changed(result)[(target == part) & (part != LABELS)].mean() > 0.8
    assert not changed(result)[ndimage.distance_transform_edt(~area) > 0.3 * 128].any()  # a smile lifts the cheeks


def test_a_photos_own_mask_edits_nothing(editor):
    result = editor.edit(FACE, aligned=True, mask=editor.segment(FACE, aligned=True))
    assert not changed(result.image).any()
    assert "Nothing changed" in result.notices[0]


def test_each_source_of_style_gives_its_own_repeatable_picture(editor):
    other = editor.domains[1 - editor.open(FACE, EditRequest(aligned=True)).domain]
    looks = [{"seed": 0}, {"seed": 1}, {"reference": REFERENCE}, {"domain": other}, {"seed": 0, "domain": other}]
    looks += [{"seed": 0, "blend_seed": 1}, {"seed": 0, "blend": 0.5}]
    results = [pixels(editor, **look) for look in looks]
    assert len({result.tobytes() for result in results}) == len(looks)
    assert all(changed(result).mean() > 0.95 for result in results)
    assert np.array_equal(pixels(editor, seed=0), results[0])


def test_the_ends_of_a_blend_are_its_two_styles(editor):
    both = {"seed": 4, "blend_reference": REFERENCE}
    assert np.array_equal(pixels(editor, **both, blend=0), pixels(editor, seed=4))
    assert np.array_equal(pixels(editor, **both, blend=1), pixels(editor, reference=REFERENCE))


def test_the_photos_own_domain_can_be_given(editor):
    for domain in editor.domains:
        result = editor.edit(FACE, aligned=True, source_domain=domain, domain=domain)
        assert result.domain == domain
        assert not changed(result.image).any()


def test_with_both_masks_no_segmenter_is_needed(editor):
    bundle = Bundle.load(tiny_model())
    bundle.segmenter = None
    both = {"source_mask": labels_image(LABELS), "mask": labels_image(masks.smile(LABELS, 1))}
    bare = FaceEditor(bundle).edit(FACE, aligned=True, **both)
    assert np.array_equal(bare.image, pixels(editor, source_domain=bare.domain, **both))
    with pytest.raises(InputError, match="--source-mask"):
        pixels(FaceEditor(bundle), seed=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"domain": "cat"}, "no domain 'cat'. Its domains are female, male"),
        ({"mask": labels_image(LABELS[:100])}, "is 128x100, but a mask has the size of its photo, 128x128"),
        ({"mask": Image.fromarray(LABELS * 4)}, "holds the class 16"),
        ({"scale": {"ears": 1.1}}, "no part called 'ears'"),
        ({"scale": {"nose": 3}}, "between 0.5 and 1.6"),
        ({"shift": {"nose": (0.5, 0)}}, "The shift of the nose"),
        ({"smile": float("nan")}, "The smile is nan"),
        ({"seed": -1}, "The seed is -1"),
        ({"seed": 1, "blend": 2}, "The blend is 2"),
        ({"seed": 1, "reference": REFERENCE}, "not from both"),
        ({"reference": b"text"}, "The reference cannot be read"),
        ({"face": 2}, "no face number 2"),
    ],
)
def test_bad_requests_name_their_cause(editor, options, message):
    with pytest.raises(InputError, match=message):
        pixels(editor, **options)


@pytest.mark.parametrize("kind", ["png", "jpg", "webp"])
def test_outputs_are_tagged_and_carry_no_location(editor, kind):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N", ExifTags.GPS.GPSLatitude: (48.0, 8.0, 0.0)}
    FACE.save(file := io.BytesIO(), "JPEG", exif=exif, comment="Munich", xmp=b"<city>Munich</city>")
    assert Image.open(file).getexif().get_ifd(ExifTags.IFD.GPSInfo)
    written = editor.edit(file.getvalue(), aligned=True, smile=1).encode(kind)
    output = Image.open(io.BytesIO(written))
    assert SOURCE_TYPE.encode() in output.info["xmp"]
    assert not output.getexif()
    assert b"Munich" not in written


def test_no_input_is_overwritten_by_any_name(editor, tmp_path):
    FACE.save(tmp_path / "me.png")
    REFERENCE.save(tmp_path / "style.png")
    (tmp_path / "link.png").symlink_to(tmp_path / "me.png")
    result = editor.edit(tmp_path / "me.png", reference=str(tmp_path / "style.png"), aligned=True)
    for name in ("me.png", "style.png", "link.png", "new/../me.png"):
        with pytest.raises(InputError, match="never overwritten"):
            result.save(tmp_path / name)
    assert not changed(Image.open(tmp_path / "me.png")).any()


def test_a_sideways_phone_photo_comes_back_upright_at_full_size(photo_editor, photos):
    upright = photos("portraits.zip", 1)[0].crop((100, 0, 1250, 1350))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright.rotate(90, expand=True).save(file := io.BytesIO(), "PNG", exif=exif, compress_level=0)
    result = changed(photo_editor.edit(file.getvalue(), seed=1).image, upright)
    assert result[600:800, 500:650].mean() > 0.95
    assert not result[1250:].any()


def test_a_face_is_chosen_by_its_rank(photo_editor, photos):
    large, small = photos("portraits.zip", 2)
    pair = Image.new("RGB", (1100, 600), "grey")
    pair.paste(large.resize((600, 600)))
    pair.paste(small.resize((400, 400)), (700, 0))
    first, second = (photo_editor.edit(pair, seed=1, face=face) for face in (1, 2))
    assert "has 2 faces" in first.notices[0]
    assert np.nonzero(changed(first.image, pair))[1].max() < 650 < np.nonzero(changed(second.image, pair))[1].min()


def test_a_small_faces_own_mask_edits_nothing(photo_editor, photos):
    photo = photos("portraits.zip", 1)[0].rotate(12).resize((90, 90))
    mask = photo_editor.segment(photo)
    assert mask.size == photo.size
    assert np.asarray(mask).any()
    assert not changed(photo_editor.edit(photo, mask=mask).image, photo).any()


def test_no_face_is_an_error_and_a_profile_a_notice(photo_editor, photos):
    with pytest.raises(InputError, match="no face was found"):
        photo_editor.edit(Image.new("RGB", (300, 200), "tan"), seed=1)
    faces = photos("lfw-100.zip", 100)
    turned = sum(any("profile" in text for text in photo_editor.open(face).notices) for face in faces)
    assert 0 < turned < 10
