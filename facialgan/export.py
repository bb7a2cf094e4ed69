"""A bundle's networks as ONNX files, in fp32, for any batch size."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from facialgan.bundle import Bundle
from facialgan.recipes import defaults_of
from facialgan.restyling.draft import GUIDES
from facialgan.storage import replacing
from facialgan.tensors import edited_parts, to_channels

FORMAT_VERSION = 1
DESCRIPTION = "onnx.json"


class _Generator(nn.Module):
    """The generator, taking label maps, so that a caller need not know how its mask channels are made."""

    def __init__(self, bundle: Bundle) -> None:
        super().__init__()
        self.generator, self.scheme = bundle.generator, bundle.scheme
        self.merged = nn.Buffer(torch.from_numpy(self.scheme.merge(np.arange(len(self.scheme.parts), dtype=np.uint8))))

    def forward(self, image: Tensor, style: Tensor, source_labels: Tensor, target_labels: Tensor) -> Tensor:
        source, target = (
            to_channels(self.merged[labels.long()], self.scheme.merged) for labels in (source_labels, target_labels)
        )
        return self.generator(image, style, source, target, edited_parts(source, target)).clamp(-1, 1)


class _Segmenter(nn.Module):
    def __init__(self, segmenter: nn.Module) -> None:
        super().__init__()
        self.segmenter = segmenter

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        return self.segmenter.predict(image)  # type: ignore[operator]


def export_onnx(bundle: Bundle, folder: Path) -> list[Path]:
    """Write a file per network, and `onnx.json`, which names the domains and classes."""
    config, batch = bundle.config, 2  # torch.export takes a batch of 1 for a constant
    image, domain = torch.zeros(batch, 3, config.size, config.size), torch.zeros(batch, dtype=torch.int64)
    latent = {"latent": torch.zeros(batch, config.latent), "domain": domain}
    networks: dict[str, tuple[nn.Module, dict[str, Tensor], list[str]]]
    if defaults_of(config.architecture).regional:
        guides = torch.zeros(batch, GUIDES, config.size, config.size)
        networks = {
            "generator": (bundle.generator, {"draft": image, "guides": guides, "domain": domain}, ["picture", "gain"]),
            "mapping_network": (bundle.mapping_network, latent, ["maps", "palette"]),
        }
    else:
        labels = {f"{name}_labels": torch.zeros_like(image[:, 0], dtype=torch.uint8) for name in ("source", "target")}
        given = {"image": image, "style": torch.zeros(batch, config.style), **labels}
        networks = {
            "generator": (_Generator(bundle), given, ["edited"]),
            "style_encoder": (bundle.style_encoder, {"image": image, "domain": domain}, ["style"]),
            "mapping_network": (bundle.mapping_network, latent, ["style"]),
        }
    if bundle.segmenter is not None:
        networks["segmenter"] = (_Segmenter(bundle.segmenter), {"image": image}, ["labels", "domain"])
    description = {
        "format_version": FORMAT_VERSION,
        "architecture": config.architecture,
        "size": config.size,
        "domains": bundle.domains,
        "parts": bundle.scheme.editable,
        "networks": {name: {"inputs": list(given), "outputs": made} for name, (_, given, made) in networks.items()},
        "provenance": bundle.provenance,
    }
    files = [_export(*parts, folder / f"{name}.onnx") for name, parts in networks.items()]
    with replacing(folder / DESCRIPTION) as partial:
        partial.write_text(json.dumps(description, indent=2))
    return [*files, folder / DESCRIPTION]


def _export(network: nn.Module, inputs: dict[str, Tensor], outputs: list[str], file: Path) -> Path:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), replacing(file) as partial:  # it remarks on its own internals
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            partial,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=[{0: "batch"}] * len(inputs),
            external_data=False,
            verbose=False,
        )
    return file
