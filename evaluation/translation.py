"""Which faces are translated, in which styles. Each choice follows from the seed and never from the batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
import torch
from torch import Tensor

from facialgan.bundle import Bundle
from facialgan.config.evaluation import EvaluationConfig
from facialgan.data.batch import Faces
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.errors import InputError
from facialgan.networks.generator import Content
from facialgan.tensors import edited_parts, to_channels, to_pixels, to_signal

GUIDES = ("latent", "reference")

Advance = Callable[[int], None]  # is told how many more sources are done


def shuffled(faces: FaceSet, domain: int, seed: int) -> Tensor:
    """The indices of a domain's faces. Every subset that is scored is a prefix of these."""
    members = torch.nonzero(faces.domain == domain)[:, 0]
    return members[np.random.default_rng([seed, domain]).permutation(len(members))]


@dataclass(frozen=True)
class Direction:
    """From one domain to another. A face's place is its position in `sources`."""

    faces: FaceSet
    source: int
    target: int
    sources: Tensor
    references: Tensor

    @property
    def names(self) -> tuple[str, str]:
        return self.faces.dataset.domains[self.source], self.faces.dataset.domains[self.target]

    def batches(self, count: int | None, batch: int) -> Iterator[tuple[Tensor, Faces]]:
        """The first `count` sources, with their places."""
        for places in torch.arange(len(self.sources[:count])).split(batch):
            yield places, self.faces.take(self.sources[places])

    def reference_places(self, places: Tensor, output: int = 0, outputs: int = 1) -> Tensor:
        """A source's references differ from each other, and all references are used equally often."""
        return (places + 1 + output * (len(self.references) // outputs)) % len(self.references)

    def donors(self, places: Tensor) -> Tensor:
        """The label maps of other faces of the source domain."""
        return self.faces.take(self.sources[places - 1]).labels


def directions(faces: FaceSet, config: EvaluationConfig) -> list[Direction]:
    """Every ordered pair of the domains that have faces; with only one such domain, from it to itself."""
    orders = {int(domain): shuffled(faces, int(domain), config.seed) for domain in faces.domain.unique()}
    pairs = list(permutations(orders, 2)) or [(domain, domain) for domain in orders]
    references = config.sources and config.edit_sources and max(config.sources, config.edit_sources, config.outputs)
    return [Direction(faces, a, b, orders[a], orders[b][:references]) for a, b in pairs]


def require_match(bundle: Bundle, size: int, domains: Sequence[str]) -> None:
    if bundle.config.size != size:
        raise InputError(f"The model makes faces of {bundle.config.size} px, but the data's are of {size} px.")
    if not set(domains) <= set(bundle.domains):
        raise InputError(
            f"The data's domains are {', '.join(domains)}, but the model's are {', '.join(bundle.domains)}."
        )


class Translation:
    """A model at work in one direction. It runs where it is, and is left as it was."""

    def __init__(self, bundle: Bundle, direction: Direction, config: EvaluationConfig) -> None:
        self.bundle, self.direction, self.config = bundle, direction, config
        self.compute = Compute.choose(config.precision, next(bundle.parameters()).device)
        self._domain = torch.tensor([bundle.domains.index(direction.names[1])], device=self.compute.device)

    def __call__(self, faces: Faces, style: Tensor, labels: Tensor | None = None) -> Tensor:
        return self.render(self.content(faces, labels), style)

    def batches(self, count: int | None) -> Iterator[tuple[Tensor, Faces]]:
        return self.direction.batches(count, self.config.batch)

    def outputs(self, guide: str) -> int:
        """How many different styles a source gets."""
        return self.config.outputs if guide == "latent" else min(self.config.outputs, len(self.direction.references))

    @torch.no_grad()
    def style(self, guide: str, places: Tensor, output: int = 0) -> Tensor:
        if guide == "reference":
            return self._reference_styles[self.direction.reference_places(places, output, self.outputs(guide))]
        seed = [self.config.seed, self.direction.source, self.direction.target, output]
        draws = [np.random.default_rng([*seed, n]).standard_normal(self.bundle.config.latent) for n in places.tolist()]
        latent = torch.from_numpy(np.stack(draws)).to(self.compute.device, torch.float32)
        return self.bundle.mapping_network(latent, self._domain.expand(len(places)))

    @torch.no_grad()
    def content(self, faces: Faces, labels: Tensor | None = None) -> Content:
        """`labels` are the label maps after an edit."""
        device = self.compute.device
        source = to_channels(faces.labels.to(device))
        target = source if labels is None else to_channels(labels.to(device))
        with self.compute.autocast():
            image = to_signal(faces.image.to(device))
            return self.bundle.generator.content(image, source, target, edited_parts(source, target))

    @torch.no_grad()
    def render(self, content: Content, style: Tensor) -> Tensor:
        """8-bit pixels, as a user would get them."""
        with self.compute.autocast():
            image = self.bundle.generator.render(content, style)
        if not image.isfinite().all():
            raise InputError("The model cannot be evaluated: its output is not finite.")
        return to_pixels(image)

    @cached_property
    def _reference_styles(self) -> Tensor:
        styles = []
        for indices in self.direction.references.split(self.config.batch):
            image = to_signal(self.direction.faces.take(indices).image.to(self.compute.device))
            with self.compute.autocast():
                styles.append(self.bundle.style_encoder(image, self._domain.expand(len(image))).float())
        return torch.cat(styles)
