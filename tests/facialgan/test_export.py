import json
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch

from data_prep.drawn import draw_face
from facialgan import masks
from facialgan.bundle import Bundle
from facialgan.export import export_onnx
from facialgan.restyling.draft import GUIDES
from facialgan.tensors import edited_parts, to_channels, to_signal
from tests.retouched import SCHEME, retouched_bundle
from tests.tiny import tiny_config
from tests.tiny_model import tiny_model


@pytest.mark.parametrize("architecture", ["published", "inpainting"])
@torch.no_grad()
def test_onnxruntime_agrees_with_torch_at_other_batch_sizes(tmp_path, architecture):
    tiny = Bundle.load(tiny_model())
    bundle = Bundle(replace(tiny.config, architecture=architecture), tiny.domains, tiny.segmenter).eval()
    export_onnx(bundle, tmp_path)
    assert json.loads((tmp_path / "onnx.json").read_text())["domains"] == ["female", "male"]

    def run(network, **inputs):
        session = onnxruntime.InferenceSession(tmp_path / f"{network}.onnx")
        return [torch.from_numpy(x) for x in session.run(None, {k: v.contiguous().numpy() for k, v in inputs.items()})]

    for count in (1, 3):
        faces = [draw_face(seed, 64) for seed in range(count)]
        image = to_signal(torch.from_numpy(np.stack([face for face, _ in faces])).permute(0, 3, 1, 2))
        source = torch.from_numpy(np.stack([labels for _, labels in faces]))
        target = source.clone()
        target[0] = torch.from_numpy(masks.smile(faces[0][1], 1))
        domain, latent = torch.arange(1, count + 1) % 2, torch.linspace(-2, 2, 16 * count).view(count, 16)

        style = bundle.style_encoder(image, domain)
        before, after = to_channels(source), to_channels(target)
        edited = bundle.generator(image, style, before, after, edited_parts(before, after)).clamp(-1, 1)
        for exported, expected in [
            (run("style_encoder", image=image, domain=domain), style),
            (run("mapping_network", latent=latent, domain=domain), bundle.mapping_network(latent, domain)),
            (run("generator", image=image, style=style, source_labels=source, target_labels=target), edited),
        ]:
            torch.testing.assert_close(exported[0], expected, atol=1e-3, rtol=0)
        for exported, expected in zip(run("segmenter", image=image), bundle.segmenter.predict(image), strict=True):
            assert (exported == expected).float().mean() > 0.999


@torch.no_grad()
def test_a_parser_is_exported_and_the_generator_takes_its_labels(tmp_path):
    export_onnx(bundle := retouched_bundle(), tmp_path)
    face, labels = draw_face(0, 32, merged=False)
    image = to_signal(torch.from_numpy(np.array(face)[None]).permute(0, 3, 1, 2)).contiguous()
    segmenter, generator = (
        onnxruntime.InferenceSession(tmp_path / f"{name}.onnx") for name in ("segmenter", "generator")
    )
    assert (
        segmenter.run(None, {"image": image.numpy()})[0] == bundle.segmenter.predict(image)[0].numpy()
    ).mean() > 0.99
    given = {"image": image.numpy(), "style": np.ones((1, bundle.config.style), np.float32)}
    by_all, by_five = (
        generator.run(None, given | {"source_labels": one[None], "target_labels": one[None]})[0]
        for one in (labels, SCHEME.merge(labels))
    )
    assert np.array_equal(by_all, by_five)


@torch.no_grad()
def test_the_layout_recipe_exports_its_generator_and_its_sketcher(tmp_path):
    export_onnx(bundle := Bundle(tiny_config().model, "ab").eval(), tmp_path)
    domain = torch.tensor([1, 0, 1])
    for name, given in {
        "generator": {"draft": torch.rand(3, 3, 32, 32), "guides": torch.rand(3, GUIDES, 32, 32), "domain": domain},
        "mapping_network": {"latent": torch.randn(3, bundle.config.latent), "domain": domain},
    }.items():
        session = onnxruntime.InferenceSession(tmp_path / f"{name}.onnx")
        found = session.run(None, {key: value.numpy() for key, value in given.items()})
        torch.testing.assert_close(
            [*map(torch.from_numpy, found)], [*getattr(bundle, name)(**given)], atol=1e-3, rtol=0
        )
