"""The shapes of the networks. A bundle records these, so a field's meaning may never change."""

from dataclasses import dataclass

from facialgan.errors import InputError
from facialgan.recipes import NAMES

SIZES = (32, 64, 128, 256, 512)


@dataclass(frozen=True)
class ModelConfig:
    """The defaults are the published networks."""

    size: int = 256
    width: int = 64  # channels at full resolution; they double at each halving
    max_width: int = 512
    latent: int = 16
    style: int = 64
    mapping_width: int = 512  # of the published F
    # Two variations on the published generator, which the models of release 0.1 have.
    mask_per_part: bool = False  # the generator sees one mask channel per part rather than their union
    whole_face_skips: bool = False  # detail crosses to the decoder over the whole face, not only its rim and parts
    segmenter_width: int = 32
    architecture: str = "published"  # a folder of facialgan.recipes

    def __post_init__(self) -> None:
        if self.size not in SIZES:
            raise InputError(f"model.size is {self.size}; it must be one of {', '.join(map(str, SIZES))}.")
        if self.architecture not in NAMES:
            raise InputError(f"model.architecture is {self.architecture!r}; it must be {' or '.join(NAMES)}.")
        for name in ("width", "max_width", "latent", "style", "mapping_width", "segmenter_width"):
            if getattr(self, name) < 1:
                raise InputError(f"model.{name} must be at least 1.")

    def widths(self, blocks: int) -> list[int]:
        """The channels before the first of so many blocks, and after each."""
        return [min(self.width << level, self.max_width) for level in range(blocks + 1)]

    def halvings(self, down_to: int) -> int:
        return (self.size // down_to).bit_length() - 1
