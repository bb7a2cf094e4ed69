"""Reading pretrained weights."""

import hashlib
import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from facialgan.errors import InputError
from facialgan.hub import fetch_model

State = dict[str, Tensor]
OLD_FORMAT = pickle.dumps(torch.serialization.MAGIC_NUMBER, protocol=2)  # how such a torch file begins


def read_weights(name: str, remedy: str, prefix: str = "") -> State:
    """The tensors under `prefix` in a safetensors or a torch file. No code in the latter can run."""
    file = fetch_model(name, remedy)
    try:
        if file.suffix not in (".pt", ".pth", ".bin"):
            with safe_open(file, "pt") as stored:
                return {key: stored.get_tensor(key) for key in stored.keys() if key.startswith(prefix)}  # noqa: SIM118
        return _under(prefix, read_torch_file(file))
    except (OSError, EOFError, RuntimeError, AttributeError, pickle.UnpicklingError, SafetensorError) as error:
        raise InputError(f"{name} is not a file of weights. {remedy}") from error


def read_torch_file(file: Path) -> Any:
    """Torch has no safe reader for the format that it wrote before 1.6, so such a file is left to its owner."""
    with file.open("rb") as stream:
        if stream.read(len(OLD_FORMAT)) == OLD_FORMAT:
            raise InputError(
                f"{file} is in torch's old format, which cannot be read safely. If you trust it, convert it in Python: "
                f'torch.save(torch.load({str(file)!r}, "cpu", weights_only=False), "converted.pth")'
            )
    return torch.load(file, "cpu", weights_only=True)


def download_weights(url: str, remedy: str, prefix: str = "") -> State:
    """For the two networks that their makers do not keep on the hub. The file's name holds its checksum.

    Pytorch-fid's is in torch's old format, so they are trusted as their makers' code is.
    """
    try:
        state = torch.hub.load_state_dict_from_url(url, map_location="cpu", check_hash=True, weights_only=False)
    except (OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
        raise InputError(f"{url} could not be downloaded ({error}). {remedy}") from error
    return _under(prefix, state)


@contextmanager
def fitting(name: str | None, network: str, remedy: str) -> Iterator[None]:
    """Around loading a state: the weights of another network are refused, so that none is ever left random."""
    try:
        yield
    except (KeyError, RuntimeError, ValueError) as error:
        raise InputError(f"{name or 'The download'} does not hold the weights of {network}. {remedy}") from error


def resnet18(weights: str | None, remedy: str) -> nn.Module:
    """Torchvision's. With no `weights` it is random."""
    from torchvision import models  # a second that editing need not spend

    network = models.resnet18()
    if weights:
        state = read_weights(weights, remedy)
        with fitting(weights, "ResNet-18", remedy):
            network.load_state_dict(state)
    return network


def fold_batch_norms[Network: nn.Module](network: Network) -> Network:
    """Freeze a network, with each batch norm folded into the convolution that is listed before it."""
    for owner in list(network.eval().modules()):
        for (name, layer), (norm_name, norm) in pairwise(list(owner.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(owner, name, nn.utils.fuse_conv_bn_eval(layer, norm))
                setattr(owner, norm_name, nn.Identity())
    return network.requires_grad_(False)


def digest(state: Mapping[str, Tensor]) -> str:
    """Names the weights, whatever file they came in."""
    result = hashlib.sha256()
    for key in sorted(state):
        if state[key].is_floating_point():
            result.update(state[key].detach().float().contiguous().numpy().data)
    return result.hexdigest()[:16]


def _under(prefix: str, state: State) -> State:
    return {key: value for key, value in state.items() if key.startswith(prefix)}
