"""Reading the scores against their baselines, so that one good figure cannot hide a broken model."""

from collections.abc import Iterator
from math import nan

from evaluation.scores import Scores
from evaluation.translation import GUIDES
from facialgan.labels import PARTS

LEAST_DIVERSITY = 0.1  # of the LPIPS between real faces
LEAST_GAIN = 0.02  # of IoU
CHANCE = 0.55  # a balanced accuracy below this is hardly better than a coin's


def findings(scores: Scores, lpips_net: str) -> Iterator[str]:
    """A metric that was not measured gives no finding."""

    def value(name: str) -> float:
        return scores.metrics.get(name, nan)

    def surely(name: str) -> float:
        return value(name) - 2 * scores.errors.get(name, 0.0)

    if surely("domain_accuracy") <= value("unchanged_domain_accuracy"):
        yield (
            f"It does not change the domain: {value('domain_accuracy'):.0%} of the outputs are judged to be of the "
            f"target domain, as are {value('unchanged_domain_accuracy'):.0%} of the sources."
        )
    for guide in GUIDES:
        own, real = value(f"lpips_{lpips_net}_{guide}"), value(f"real_lpips_{lpips_net}")
        if own < LEAST_DIVERSITY * real:
            yield f"It ignores the {guide} style: its outputs differ by LPIPS {own:.3f}, real faces by {real:.3f}."
    for part in PARTS:
        if surely(f"edit_gain_{part}") < LEAST_GAIN:
            yield f"It ignores the mask of the {part}: an edit moves the IoU by {value(f'edit_gain_{part}'):+.3f}."
    if surely("identity_accuracy") < CHANCE:
        yield f"It loses the person: identity accuracy is {value('identity_accuracy'):.0%}, and chance is 50%."
