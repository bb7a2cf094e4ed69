"""Face verification: is the output the same person as the source?"""

import torch
from torch import Tensor

from facialgan.data.manifest import UNKNOWN

FOLDS = 2
IMPOSTORS = 10  # other people's outputs per source


def verify(sources: Tensor, outputs: Tensor, people: Tensor) -> list[Tensor]:
    """Each source's balanced accuracy, over the pair with its own output and pairs with other people's outputs.

    The faces are dealt into two folds, and each fold is scored at the threshold that is best on the other. The list is
    empty if a fold lacks two different people. `people` may be UNKNOWN; such faces are taken to be different people.
    """
    folds = [_pairs(sources[n::FOLDS], outputs[n::FOLDS], people[n::FOLDS]) for n in range(FOLDS)]
    if any(len(same) == 0 for same, _ in folds):
        return []
    accuracies = []
    for (same, different), other in zip(folds, folds[::-1], strict=True):
        threshold = best_threshold(*other)
        rejected = (different <= threshold).sum(1) / different.isfinite().sum(1)
        accuracies.append(((same > threshold) + rejected) / 2)
    return accuracies


def best_threshold(same: Tensor, different: Tensor) -> float:
    """The cosine that gives the best balanced accuracy: midway between two neighbouring scores."""
    different = different[different.isfinite()]
    values = torch.cat([same, different, torch.tensor([-1.0, 1.0])]).unique()
    candidates = (values[1:] + values[:-1]) / 2

    def share_below(cosines: Tensor) -> Tensor:
        return torch.searchsorted(cosines.sort().values, candidates, right=True) / len(cosines)

    return float(candidates[(share_below(different) - share_below(same)).argmax()])


def _pairs(sources: Tensor, outputs: Tensor, people: Tensor) -> tuple[Tensor, Tensor]:
    """Cosines (N,) and (N, impostors), for the sources that have an impostor. NaN marks a pair of one person."""
    different = torch.full((len(sources), IMPOSTORS), torch.nan)
    for shift in range(1, min(IMPOSTORS + 1, len(sources))):
        stranger = (people != people.roll(shift)) | (people == UNKNOWN)
        different[stranger, shift - 1] = (sources * outputs.roll(shift, 0)).sum(1)[stranger]
    usable = different.isfinite().any(1)
    return (sources * outputs).sum(1)[usable], different[usable]
