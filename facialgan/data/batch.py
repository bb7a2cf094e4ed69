"""What the data layer hands to training and evaluation."""

from dataclasses import dataclass

from torch import Tensor

from facialgan.labels import Scheme


@dataclass(frozen=True)
class Faces:
    """N faces of one split, on the CPU."""

    image: Tensor  # (N, 3, H, W) uint8
    labels: Tensor  # (N, H, W) uint8 label maps
    domain: Tensor  # (N,) int64, an index into the dataset's domain names
    smile: Tensor  # (N,) int64: 1, 0 or UNKNOWN
    identity: Tensor  # (N,) int64, counted from 0 over the whole dataset, or UNKNOWN


@dataclass(frozen=True)
class Pairing:
    """The real faces of one GAN iteration."""

    source: Faces
    references: tuple[Faces, Faces]  # both from the target domain
    donor: Faces  # other faces, whose parts may be borrowed
    scheme: Scheme
