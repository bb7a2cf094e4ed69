"""The faults for which a whole set is refused, before anything trains on it."""

from collections.abc import Sequence

import numpy as np

from data_prep.shapes import MISALIGNED
from data_prep.sources.plan import Plan
from data_prep.spool import Sample
from facialgan.config.data import DataConfig
from facialgan.errors import InputError

# For the comparison of masks with their pictures. Right masks win nearly always, and shuffled ones half of the time.
MOST_TRIALS, FEWEST_TRIALS, LEAST_WINS = 200, 30, 0.75
CONTRAST = 1.1  # along a mask's borders, over the whole picture's; below it the pictures cannot tell masks apart


def check_skipped(plan: Plan, total: int, config: DataConfig) -> None:
    if len(plan.skipped) > config.max_skipped * total or len(plan.skipped) == total:
        examples = "; ".join(f"{remark.file}: {remark.reason}" for remark in plan.skipped[:3])
        remedy = " To go on with the rest, --set data.max_skipped=1." if len(plan.skipped) < total else ""
        raise InputError(
            f"At least {len(plan.skipped):,} of {total:,} faces are unusable, where data.max_skipped allows "
            f"{config.max_skipped:.0%}. The first are {examples}.{remedy}"
        )


def check_domains(plan: Plan, samples: Sequence[Sample]) -> None:
    present = {sample.domain for sample in samples}
    if empty := sorted(plan.domains - present):
        raise InputError(f"Domain {empty[0]} is empty: it has no usable face.")
    if len(present) < 2:
        raise InputError(f"All faces are of the one domain {min(present)}; training needs two or more, none empty.")


def check_framing(samples: Sequence[Sample], remedy: str) -> None:
    misaligned = [sample.name for sample in samples if MISALIGNED in sample.doubts]
    if 2 * len(misaligned) > len(samples):
        raise InputError(
            f"The set is misaligned: by their masks, {len(misaligned):,} of {len(samples):,} faces, such as "
            f"{misaligned[0]}, are not framed as in CelebA-HQ. {remedy}"
        )


def check_pairing(plan: Plan, samples: Sequence[Sample]) -> None:
    """Catch masks that are numbered out of step with the pictures, which look right one by one.

    A picture has stronger edges along the borders of its own mask than along those of another face's.
    """
    distinct = sorted({sample.origin: sample for sample in samples}.values(), key=lambda sample: sample.origin)
    trials, other = [], None
    for sample in distinct[: MOST_TRIALS + 1]:
        image, classes = sample.decoded()
        labels = plan.scheme.merged.group(classes)
        grey = np.asarray(image.convert("L"), np.int16)
        edges, own = np.abs(grey[1:] - grey[:-1]), labels[1:] != labels[:-1]
        if other is not None and own.any() and other.any() and (own != other).any():
            trials.append((edges[own].mean(), edges[other].mean(), edges.mean()))
        other = own
    if len(trials) < FEWEST_TRIALS:
        return
    along_own, along_other, overall = np.transpose(trials)
    if (wins := np.mean(along_own > along_other)) < LEAST_WINS:
        finding = f"Only {wins:.0%} of {len(trials)} pictures fit their own mask better than another face's."
        if along_other.mean() > CONTRAST * overall.mean():
            raise InputError(f"The masks are misaligned with the pictures. {finding} Check that they are named alike.")
        plan.notes.append(f"{finding} Look at the contact sheet.")
