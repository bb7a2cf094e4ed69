"""A bundle is a trained model as evaluation, the editor and serving load it: `model.safetensors` and `model.json`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from torch.overrides import TorchFunctionMode

from facialgan.checksums import sha256_of
from facialgan.config.model import ModelConfig
from facialgan.errors import InputError
from facialgan.labels import FIVE, Scheme
from facialgan.networks.painter import Painter
from facialgan.networks.parser import Parser
from facialgan.networks.segmenter import Segmenter
from facialgan.recipes import recipe_of

FORMAT_VERSION = 3  # 2 has no `scheme`, parser or painters; 1 no `architecture` either, and means the published one
WEIGHTS, DESCRIPTION = "model.safetensors", "model.json"


class Bundle(nn.Module):
    """G, F and E, any segmenter and painters, the names of the domains, and where it all came from."""

    def __init__(
        self,
        config: ModelConfig,
        domains: Sequence[str],
        segmenter: Segmenter | Parser | None = None,
        provenance: Mapping[str, Any] | None = None,
        scheme: Scheme = FIVE,
    ) -> None:
        super().__init__()
        self.config, self.domains, self.provenance = config, tuple(domains), dict(provenance or {})
        self.scheme = segmenter.scheme if segmenter else scheme  # of its masks
        recipe = recipe_of(config.architecture)
        self.generator = recipe.generator(config, self.scheme.merged, len(domains))
        self.mapping_network = recipe.mapping_network(config, len(domains))
        self.style_encoder = recipe.style_encoder(config, len(domains))
        self.segmenter = segmenter
        self.painters = nn.ModuleDict()  # by what they paint

    def save(self, folder: Path) -> None:
        """The description is written last and holds the weights' checksum, so half a bundle never loads."""
        folder.mkdir(parents=True, exist_ok=True)
        save_file({key: value.cpu().contiguous() for key, value in self.state_dict().items()}, folder / WEIGHTS)
        description = {
            "format_version": FORMAT_VERSION,
            "model": asdict(self.config),
            "domains": self.domains,
            "scheme": asdict(self.scheme),
            "segmenter": self.segmenter
            and {"size": self.segmenter.size, "width": self.segmenter.width, "kind": type(self.segmenter).__name__},
            "painters": {name: painter.width for name, painter in self.painters.items()},
            "sha256": sha256_of(folder / WEIGHTS),
            "provenance": self.provenance,
        }
        (folder / DESCRIPTION).write_text(json.dumps(description, indent=2))

    @classmethod
    def load(cls, folder: str | Path) -> "Bundle":
        """Frozen, in eval mode, on the CPU."""
        folder = Path(folder)
        description = describe(folder)
        try:
            if sha256_of(folder / WEIGHTS) != description["sha256"]:
                raise ValueError(f"{WEIGHTS} does not match its checksum")
            domains, shape = description["domains"], description["segmenter"]
            scheme = scheme_of(description)
            with torch.random.fork_rng([]), _Uninitialised():
                kind = Parser if shape and shape.get("kind") == Parser.__name__ else Segmenter
                segmenter = kind(shape["size"], shape["width"], len(domains), scheme) if shape else None
                bundle = cls(ModelConfig(**description["model"]), domains, segmenter, description["provenance"], scheme)
                bundle.painters.update({name: Painter(n) for name, n in description.get("painters", {}).items()})
            bundle.load_state_dict(load_file(folder / WEIGHTS), assign=True)
        except (OSError, KeyError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
            raise InputError(f"The model in {folder} is damaged: {error}") from error
        return bundle.eval().requires_grad_(False)


class _Uninitialised(TorchFunctionMode):
    """Layers draw no weights. On the meta device they would not either, but it takes a second to import."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func not in (nn.init.kaiming_uniform_, torch.Tensor.normal_):
            return func(*args, **kwargs or {})
        return args[0] if args else kwargs["tensor"]


def describe(folder: Path) -> dict[str, Any]:
    """A bundle's `model.json`. Its `sha256` identifies the weights."""
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        newer = description["format_version"] > FORMAT_VERSION
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder} is not a model bundle: it has no readable {DESCRIPTION}.") from error
    if newer:
        raise InputError(f"The model in {folder} was written by a newer FacialGAN. Upgrade to open it.")
    return description


def scheme_of(description: Mapping[str, Any]) -> Scheme:
    return Scheme.read(description["scheme"]) if description["format_version"] > 2 else FIVE
