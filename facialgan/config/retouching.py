"""The networks that reshape a photo at its own resolution: the parser, and the painters."""

from dataclasses import dataclass, replace

from facialgan.config.model import SIZES
from facialgan.config.training import Schedule, require_positive
from facialgan.errors import InputError

LEAST_SIZE = 128  # in smaller faces an eye is a few pixels, and there are no teeth to see


SCHEDULE = Schedule(epochs=5, batch=8, learning_rate=2e-3)
LONGER = replace(SCHEDULE, epochs=10)


@dataclass(frozen=True)
class RetouchingConfig:
    """They train on shards of their own `size`, whatever the generator's. The defaults suit a CPU."""

    size: int | None = None  # None: the model has none of them, and edits by the segmenter of the GAN's loss
    trunk: str | None = "timm/resnet18.tv_in1k:model.safetensors"  # the parser's start and the painters' loss
    parser_width: int = 16
    painter_width: int = 24
    parser: Schedule = SCHEDULE
    teeth: Schedule = LONGER
    folds: Schedule = LONGER
    glasses: Schedule = SCHEDULE

    def __post_init__(self) -> None:
        require_positive(self, "parser_width", "painter_width")
        if self.size is not None and self.size not in (sizes := [size for size in SIZES if size >= LEAST_SIZE]):
            raise InputError(f"retouching.size is {self.size}; it must be null or one of {', '.join(map(str, sizes))}.")
