"""Figure 5 as a curve: each part grows and shrinks until the output no longer follows."""

from collections import Counter
from collections.abc import Sequence

from evaluation.edits import scaled
from evaluation.judges.trained import Judges
from evaluation.scores import Scores
from evaluation.translation import Advance, Translation

SHRINK, GROW = (0.75, 0.5, 0.25, 0.0), (1.25, 1.5, 2.0, 2.5, 3.0)
SCALES = sorted(SHRINK + GROW)
HOLDS = 0.5  # control holds while the edit puts right at least this share of the pixels that it should

Curves = dict[str, dict[str, list[float]]]  # part: {"scale": [...], "followed": [...]}


def sweep(translations: Sequence[Translation], judges: Judges, advance: Advance) -> Curves:
    """Where the mask changed: the pixels that an edit puts right, less those it spoils, over those that were wrong."""
    due: Counter[tuple[str, float]] = Counter()
    gained: Counter[tuple[str, float]] = Counter()
    for translation in translations:
        for sources in translation.batches(translation.config.sweep_sources):
            looks, labels = translation.looks("reference", sources.places), sources.faces.labels
            unedited = judges.segment(translation(sources, looks))
            for name, part in translation.scheme.editable.items():
                for scale in SCALES:
                    asked = scaled(labels, part, scale, translation.scheme)
                    edited = judges.segment(translation(sources, looks, asked))
                    wrong_before, wrong_after = (
                        ((seen == part) != (asked == part)) & (asked != labels) for seen in (unedited, edited)
                    )
                    due[name, scale] += int(wrong_before.sum())
                    gained[name, scale] += int(wrong_before.sum() - wrong_after.sum())
                advance(len(sources.places))

    curves = {}
    for name in translations[0].scheme.editable:
        scales = [scale for scale in SCALES if due[name, scale]]
        followed = [gained[name, scale] / due[name, scale] for scale in scales]
        curves[name] = {"scale": scales, "followed": followed}
    return curves


def limits_of_control(curves: Curves) -> Scores:
    """The furthest scales at which control holds. Nearer to 1, a change may be too small for the judge to see."""
    scores = Scores()
    for name, curve in curves.items():
        followed = dict(zip(curve["scale"], curve["followed"], strict=True))
        for end, scales in (("min", SHRINK), ("max", GROW)):
            if tried := [(scale, followed[scale]) for scale in scales if scale in followed]:
                held = [1.0, *(scale for scale, share in tried if share >= HOLDS)]
                scores.put(f"control_{end}_scale_{name}", held[-1])
            else:
                scores.skip([f"control_{end}_scale_{name}"], "No scaled mask differs from what the judge sees anyway.")
    return scores
