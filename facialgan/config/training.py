"""How the networks are trained."""

import math
from dataclasses import dataclass

from facialgan.errors import InputError

LONG_MINUTES, LONG_STEPS = 20, 10_000  # what can repay some minutes of compiling


@dataclass(frozen=True)
class Schedule:
    """Supervised training, for the segmenter and the judges. It ends at the first of its limits."""

    epochs: float = 50
    batch: int = 32
    learning_rate: float = 1e-2
    anneal: bool = True  # warm the rate up, then take it down to zero; otherwise it is constant
    steps: int | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        require_positive(self, "epochs", "batch", "learning_rate", "steps", "minutes")


@dataclass(frozen=True)
class TrainingConfig:
    """GAN training. It ends at the first of `steps` and `minutes`. Each recipe adds its own settings."""

    steps: int | None = None  # with neither limit: `default_steps`
    minutes: float | None = None
    default_steps: int = 200_000
    batch: int = 8  # over all workers together
    gpus: int | None = None  # how many the default batch and rates are scaled for; None: all that there are
    accumulate: int = 1  # a worker takes its share of the batch in so many pieces, to save memory
    learning_rate: float = 1e-4
    mapping_learning_rate: float = 1e-6
    weight_decay: float = 1e-4
    ema: float = 0.999
    compile: bool | None = None  # None: on a GPU, if the run is long
    precision: str = "auto"  # or bf16, or fp32
    previews: int = 10  # sample grids and cheap evaluations over the whole run
    checkpoint_minutes: float = 5.0
    keep_checkpoints: int = 2

    def __post_init__(self) -> None:
        require_positive(self, "steps", "minutes", "default_steps", "batch", "learning_rate")
        require_positive(self, "gpus", "accumulate", "previews", "checkpoint_minutes", "keep_checkpoints")
        if self.batch % self.accumulate:
            raise InputError(f"A batch of {self.batch} does not divide into {self.accumulate} pieces to accumulate.")
        if self.precision not in ("auto", "bf16", "fp32"):
            raise InputError(f"precision is {self.precision!r}; it must be auto, bf16 or fp32.")
        if not 0 <= self.ema < 1:
            raise InputError(f"ema is {self.ema}; it must be at least 0 and less than 1.")

    @property
    def step_limit(self) -> int | None:
        return self.steps if self.steps or self.minutes else self.default_steps

    def pretrained(self) -> dict[str, str | None]:
        """The settings that name other people's weights."""
        return {}

    def wants_compiling(self, on_gpu: bool) -> bool:
        if self.compile is not None:
            return self.compile
        return on_gpu and (self.minutes or math.inf) >= LONG_MINUTES and (self.step_limit or math.inf) >= LONG_STEPS


def require_positive(section: object, *names: str) -> None:
    for name in names:
        value = getattr(section, name)
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name} is {value}; it must be a number above zero.")
