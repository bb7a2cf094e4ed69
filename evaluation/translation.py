"""Which faces are translated, in which styles. Each choice follows from the seed and never from the batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from facialgan import masks
from facialgan.bundle import Bundle
from facialgan.config.evaluation import EvaluationConfig
from facialgan.data.manifest import UNKNOWN
from facialgan.data.shards import Faces, FaceSet
from facialgan.editing.analyse import Portrait
from facialgan.editing.changes import MAX_SEED, Edit, Look
from facialgan.editing.face_editor import FaceEditor
from facialgan.errors import InputError
from facialgan.tensors import stacked
from facialgan.warping.reshape import Reshape

GUIDES = ("latent", "reference")

Advance = Callable[[int], None]  # is told how many more sources are done


def shuffled(faces: FaceSet, domain: int, seed: int) -> Tensor:
    """The indices of a domain's faces. Every subset that is scored is a prefix of these."""
    members = torch.nonzero(faces.domain == domain)[:, 0]
    return members[np.random.default_rng([seed, domain]).permutation(len(members)).tolist()]


def people_among(identities: Tensor) -> int:
    """Faces with no name count as different people."""
    return int((identities == UNKNOWN).sum()) + len(identities[identities != UNKNOWN].unique())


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

    @cached_property
    def referees(self) -> int:
        """How many people the references show."""
        return people_among(self.faces.identity[self.references])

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


def require_domains(bundle: Bundle, domains: Sequence[str]) -> None:
    if not set(domains) <= set(bundle.domains):
        raise InputError(
            f"The data's domains are {', '.join(domains)}, but the model's are {', '.join(bundle.domains)}."
        )


def opened(editor: FaceEditor, faces: Faces, among: FaceSet) -> list[Portrait]:
    """Only a model with no segmenter is given the data's masks and domains."""
    portraits = editor.open_crops(faces.image)
    for portrait, labels, domain in zip(portraits, faces.labels.numpy(), faces.domain.tolist(), strict=True):
        if not editor.segments:
            portrait.given_mask = among.scheme.merge(labels)
            portrait.given_domain = editor.domains.index(among.dataset.domains[domain])
    return portraits


class Sources(NamedTuple):
    places: Tensor
    faces: Faces
    portraits: list[Portrait]


class Translation:
    """A model at work in one direction, by the edit path that its users get, with `all` taken from the style."""

    def __init__(self, editor: FaceEditor, direction: Direction, config: EvaluationConfig) -> None:
        self.editor, self.direction, self.config = editor, direction, config
        self.scheme, self.domain = direction.faces.scheme, editor.domains.index(direction.names[1])

    def __call__(
        self, sources: Sources, looks: Sequence[Look], asked: Tensor | None = None, smile: float = 0
    ) -> Tensor:
        """`asked` is the data's label maps with a part changed. As a user would, we paint that on the model's mask."""
        edits = []
        for n, (portrait, look) in enumerate(zip(sources.portraits, looks, strict=True)):
            painted, true = portrait.labels, sources.faces.labels[n].numpy()
            for part in self.scheme.editable.values() if asked is not None else ():
                if ((shape := asked[n].numpy() == part) != (true == part)).any():  # type: ignore[index]
                    painted = masks.redraw(painted, part, portrait.to_labels(shape.view(np.uint8)) > 0, portrait.scheme)
            edits.append(Edit(portrait, look, Reshape(smile=smile), painted))
        return stacked(self.editor.apply(edits))

    def batches(self, count: int | None) -> Iterator[Sources]:
        """The first `count` sources."""
        for places in torch.arange(len(self.direction.sources[:count])).split(self.config.batch):
            yield self.sources(places)

    def sources(self, places: Tensor) -> Sources:
        faces = self.direction.faces.take(self.direction.sources[places])
        return Sources(places, faces, opened(self.editor, faces, self.direction.faces))

    def outputs(self, guide: str) -> int:
        """How many different styles a source gets."""
        return self.config.outputs if guide == "latent" else min(self.config.outputs, self.direction.referees)

    def looks(self, guide: str, places: Tensor, output: int = 0) -> list[Look]:
        if guide == "reference":
            references = opened(self.editor, self.references(places, output), self.direction.faces)
            return [Look(one, domain=self.domain) for one in references]
        key = [self.config.seed, self.direction.source, self.direction.target, output]
        seeds = [int(np.random.default_rng([*key, place]).integers(MAX_SEED)) for place in places.tolist()]
        return [Look(seed, domain=self.domain) for seed in seeds]

    def references(self, places: Tensor, output: int = 0) -> Faces:
        chosen = self.direction.reference_places(places, output, self.outputs("reference"))
        return self.direction.faces.take(self.direction.references[chosen])
