"""Reading the scores against their baselines, so that one good figure cannot hide a broken model."""

from collections.abc import Iterable, Iterator
from math import nan

from evaluation.scores import Scores
from evaluation.translation import GUIDES
from facialgan.config.promotion import PromotionConfig

LEAST_DIVERSITY = 0.1  # of the LPIPS between real faces
LEAST_ACCURACY, LEAST_IOU = 0.05, 0.02  # the leads over a broken model that count
TRUSTED_ACCURACY, TRUSTED_IOU = PromotionConfig.min_judge_accuracy, PromotionConfig.min_judge_iou


def findings(scores: Scores, lpips_net: str, parts: Iterable[str]) -> Iterator[str]:
    """A metric that was not measured gives no finding."""

    def value(name: str) -> float:
        return scores.metrics.get(name, nan)

    def no_better(name: str, broken: float, margin: float) -> str:
        """How to begin the finding, if it leads a broken model's score by under the margin or by what may be luck."""
        if (lead := value(name) - broken) < margin:
            return "It"
        return "The faces are too few to rule out that it" if lead < 2 * scores.errors.get(name, 0.0) else ""

    if value("real_domain_accuracy") < TRUSTED_ACCURACY:
        yield f"The judge of domain is too weak to tell: it is right on {value('real_domain_accuracy'):.0%} of faces."
    elif it := no_better("domain_accuracy", value("unchanged_domain_accuracy"), LEAST_ACCURACY):
        yield (
            f"{it} does not change the domain: {value('domain_accuracy'):.0%} of the outputs are judged to be of the "
            f"target domain, as are {value('unchanged_domain_accuracy'):.0%} of the sources."
        )
    for guide in GUIDES:
        for kid, label in (("kid", "KID"), ("kid_dinov2", "KID on DINOv2")):
            if (own := value(f"{kid}_{guide}")) > (unchanged := value(f"unchanged_{kid}")) > 0:
                yield (
                    f"Its {guide}-guided outputs are further from the target domain than their sources were: "
                    f"{label} {own:.3f} against {unchanged:.3f}."
                )
        own, real = value(f"lpips_{lpips_net}_{guide}"), value(f"real_lpips_{lpips_net}")
        if own < LEAST_DIVERSITY * real:
            yield f"It ignores the {guide} style: its outputs differ by LPIPS {own:.3f}, real faces by {real:.3f}."
    for part in parts:
        if (real := value(f"real_iou_{part}")) < TRUSTED_IOU:
            yield f"The judge of the {part} is too weak to tell: its IoU on real faces is {real:.2f}."
        elif it := no_better(f"edit_gain_{part}", 0, LEAST_IOU):
            yield f"{it} ignores the mask of the {part}: an edit moves the IoU by {value(f'edit_gain_{part}'):+.3f}."
    if it := no_better("identity_accuracy", 0.5, LEAST_ACCURACY):
        yield f"{it} loses the person: identity accuracy is {value('identity_accuracy'):.0%}, and chance is 50%."
