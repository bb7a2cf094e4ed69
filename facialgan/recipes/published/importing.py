"""The authors' `facial_checkpoint.ckpt`, as a bundle."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from facialgan.bundle import Bundle
from facialgan.checksums import sha256_of
from facialgan.config.model import ModelConfig
from facialgan.errors import InputError
from facialgan.pretrained import read_torch_file

DOMAINS = ("female", "male")
NETWORKS = ("generator", "mapping_network", "style_encoder")
LICENCE = "The published FacialGAN weights (Durall et al., BMVC 2021) are for non-commercial use."


def from_published(states: Mapping[str, Mapping[str, Tensor]]) -> Bundle:
    """The three state dicts as a frozen bundle with no segmenter. What our networks do not use is left behind."""
    with torch.device("meta"):
        bundle = Bundle(ModelConfig(), DOMAINS, provenance={"preset": "paper", "licence": LICENCE})
    given = {f"{name}.{key.removeprefix('module.')}": value for name in NETWORKS for key, value in states[name].items()}
    weights = {}
    for key, expected in bundle.state_dict().items():
        if key not in given:
            raise InputError(f"it has no {key}")
        if given[key].shape != expected.shape:
            raise InputError(f"{key} has the shape {tuple(given[key].shape)}, not {tuple(expected.shape)}")
        if not given[key].isfinite().all():
            raise InputError(f"{key} is not finite")
        weights[key] = given[key].detach().to(torch.float32, copy=True)
    bundle.load_state_dict(weights, assign=True)
    return bundle.eval().requires_grad_(False)


def import_checkpoint(file: Path, segmenter_from: Bundle | None = None) -> Bundle:
    """Read the checkpoint. It holds no segmenter, so that of another model with the same domains may be added."""
    if segmenter_from is not None and segmenter_from.segmenter is None:
        raise InputError("The model given for its segmenter has none.")
    if segmenter_from is not None and segmenter_from.domains != DOMAINS:
        raise InputError(
            f"The segmenter tells the domains {', '.join(segmenter_from.domains)} apart, "
            f"but the published model needs {', '.join(DOMAINS)}."
        )
    states = _read(file)
    try:
        if not isinstance(states, Mapping) or not all(isinstance(states.get(name), Mapping) for name in NETWORKS):
            raise InputError(f"it must hold the state dicts {', '.join(NETWORKS)}")
        bundle = from_published(states)
    except (InputError, AttributeError) as error:
        raise InputError(f"{file} is not the published FacialGAN checkpoint: {error}.") from error
    bundle.provenance["imported"] = {"file": file.name, "sha256": sha256_of(file)}
    if segmenter_from is not None:
        bundle.segmenter, bundle.scheme = segmenter_from.segmenter, segmenter_from.scheme
        bundle.provenance["segmenter"] = segmenter_from.provenance
    return bundle


def _read(file: Path) -> Any:
    if not file.is_file():
        raise InputError(f"{file} is not a file.")
    try:
        return read_torch_file(file)
    except InputError:
        raise
    except Exception as error:  # an unpickler fails in any way at all
        raise InputError(f"{file} is damaged, or is not a torch file of plain tensors.") from error
