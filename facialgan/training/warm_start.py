"""Fine-tuning: a new run's first weights come from a finished model."""

import re
from pathlib import Path

from torch import Tensor

from facialgan.bundle import Bundle
from facialgan.training import CHECKPOINT
from facialgan.training.checkpoint import Checkpoint, capture, restore
from facialgan.training.gan import GanState

_DOMAIN_HEAD = re.compile(r"(?<=\.unshared\.)\d+")


def warm_start(state: GanState, model: Path) -> None:
    """Take G, F and E from the bundle, and the discriminator and the optimisers from its checkpoint if it has one.

    A domain that the model knows by name keeps its heads. A new one starts from a copy of another's.
    """
    bundle = Bundle.load(model)
    old = dict(Checkpoint.load(model / CHECKPOINT).tensors) if (model / CHECKPOINT).exists() else {}
    old |= {f"{copy}.{key}": value for key, value in bundle.state_dict().items() for copy in ("live", "average")}
    origin = [
        bundle.domains.index(name) if name in bundle.domains else place % len(bundle.domains)
        for place, name in enumerate(state.average.domains)
    ]
    rows = getattr(state.networks["discriminator"], "row_per_domain", None)

    def inherited(key: str) -> Tensor | None:
        value = old.get(_DOMAIN_HEAD.sub(lambda match: str(origin[int(match[0])]), key))
        return (
            value[origin] if value is not None and value.dim() and rows and f".discriminator.{rows}" in key else value
        )

    tensors = capture(state)
    parameters = [key.removeprefix("live.") for key in tensors if key.startswith("live.")]
    for key in [f"{kind}.{name}" for name in parameters for kind in ("live", "average", "adam_step", "adam_square")]:
        if (value := inherited(key)) is not None and not key.startswith("average.discriminator."):
            tensors[key] = value
    restore(state, tensors)
