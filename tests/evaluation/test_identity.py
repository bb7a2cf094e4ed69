import zipfile

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from onnx import TensorProto, helper, numpy_helper

from data_prep.drawn import draw_face
from evaluation.judges.arcface import POINTS, ArcFace
from evaluation.judges.embedder import MARGIN, SCALE, arcface_loss
from evaluation.judges.recognition import FivePoint
from evaluation.metrics.identity import verify
from facialgan.data.manifest import UNKNOWN
from facialgan.errors import InputError
from facialgan.images import read_image
from facialgan.tensors import stacked


def accuracy(sources, outputs, people=None):
    people = torch.full((len(sources),), UNKNOWN) if people is None else people
    return float(torch.cat(verify(sources, outputs, people)).mean())


def vectors(count):
    return F.normalize(torch.randn(count, 64))


@pytest.fixture(scope="module")
def five_point(shared):
    return FivePoint(str(shared / "models/arcface-mobilefacenet.onnx"), str(shared / "models/yunet.onnx"))


def test_unrelated_outputs_score_chance_even_in_small_sets():
    """A threshold that was chosen on the scored pairs themselves would give about 0.65 here."""
    torch.manual_seed(0)
    assert np.mean([accuracy(vectors(16), vectors(16)) for _ in range(200)]) == pytest.approx(0.5, abs=0.02)


def test_two_photos_of_one_person_are_not_an_impostor_pair():
    torch.manual_seed(0)
    people = torch.arange(24) // 6
    faces = vectors(4)[people]
    assert accuracy(faces, faces, people) == 1
    assert accuracy(faces, faces) < 0.95


def test_too_few_people_give_no_accuracy():
    assert verify(vectors(3), vectors(3), torch.arange(3)) == []
    assert verify(vectors(8), vectors(8), torch.zeros(8)) == []


def test_the_arcface_loss_widens_only_the_right_angle_and_skips_unknown_people():
    angles = torch.tensor([[0.5, 1.0], [0.2, 0.3]])
    expected = F.cross_entropy(SCALE * torch.tensor([[0.5 + MARGIN, 1.0]]).cos(), torch.tensor([0]))
    assert torch.allclose(arcface_loss(angles.cos(), torch.tensor([0, UNKNOWN])), expected / 2, rtol=1e-4)


def test_the_wrapper_reaches_99_percent_on_lfw(shared, five_point):
    with zipfile.ZipFile(shared / "data/lfw-100.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".jpg"))
        pixels = stacked(read_image(archive.read(name)) for name in names)
    embed, undetected = five_point.framed_by(pixels)
    embeddings, people = embed(pixels), np.array([name.partition("/")[0] for name in names])
    pairs = np.triu_indices(len(names), 1)
    accepted, same = (embeddings @ embeddings.T > 0.3).numpy()[pairs], (people[:, None] == people)[pairs]
    assert len(names) == 100
    assert not undetected.any()
    assert (accepted[same].mean() + (~accepted[~same]).mean()) / 2 >= 0.99


def test_a_source_without_a_face_is_counted_and_still_embedded(five_point):
    blank = torch.zeros(2, 3, 64, 64, dtype=torch.uint8)
    embed, undetected = five_point.framed_by(blank)
    assert undetected.tolist() == [True, True]
    assert embed(blank).norm(dim=1).tolist() == pytest.approx([1, 1])


def export(file, *, channels_last=False, scales_itself=False, flatten=True, batched=False):
    """One convolution."""
    n = "n" if batched else 1
    weights = np.random.default_rng(0).normal(size=(8, 3, 112, 112)).astype(np.float32)
    constants = {"weights": weights, "half": np.float32(127.5), "scale": np.float32(1 / 127.5)}
    steps = [("Transpose", [], {"perm": [0, 3, 1, 2]})] * channels_last
    steps += [("Sub", ["half"], {}), ("Mul", ["scale"], {})] * scales_itself
    steps += [("Conv", ["weights"], {}), ("Flatten", [], {})] if flatten else [("Relu", [], {})]
    graph = helper.make_graph(
        [helper.make_node(op, [f"x{n}", *more], [f"x{n + 1}"], **how) for n, (op, more, how) in enumerate(steps)],
        "embedder",
        [
            helper.make_tensor_value_info(
                "x0", TensorProto.FLOAT, [n, 112, 112, 3] if channels_last else [n, 3, 112, 112]
            )
        ],
        [helper.make_tensor_value_info(f"x{len(steps)}", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), file)
    return str(file)


@pytest.mark.parametrize("kind", ["channels_last", "scales_itself", "batched"])
def test_each_common_kind_of_export_gives_the_same_vectors(kind, tmp_path):
    faces = [draw_face(n, 112)[0] for n in range(2)]
    plain, other = ArcFace(export(tmp_path / "a.onnx")), ArcFace(export(tmp_path / "b.onnx", **{kind: True}))
    assert torch.allclose(plain(faces, [POINTS] * 2), other(faces, [POINTS] * 2), atol=1e-4)


def test_a_file_that_is_no_embedder_is_refused(tmp_path):
    (tmp_path / "page.onnx").write_text("<html>Not found</html>")
    for file in (str(tmp_path / "page.onnx"), export(tmp_path / "filter.onnx", flatten=False)):
        with pytest.raises(InputError, match="FACIALGAN_ARCFACE"):
            ArcFace(file)
