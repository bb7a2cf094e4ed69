"""Figure 5 as a curve: each part grows and shrinks until the output no longer follows."""

from collections import Counter
from collections.abc import Sequence

from evaluation.edits import scaled
from evaluation.judges.trained import Judges
from evaluation.scores import Scores
from evaluation.translation import Advance, Translation
from facialgan.labels import PARTS

SHRINK, GROW = (0.75, 0.5, 0.25, 0.0), (1.25, 1.5, 2.0, 2.5, 3.0)
SCALES = sorted(SHRINK + GROW)
HOLDS = 0.5  # control holds while the edit puts right at least this share of the pixels that it should

Curves = dict[str, dict[str, list[float]]]  # part: {"scale": [...], "followed": [...]}


def sweep(translations: Sequence[Translation], judges: Judges, advance: Advance) -> Curves:
    """`followed` is the pixels that an edit puts right, less those it spoils, over those it should put right."""
    due: Counter[tuple[str, float]] = Counter()
    gained: Counter[tuple[str, float]] = Counter()
    for translation in translations:
        for places, faces in translation.batches(translation.config.sweep_sources):
            style = translation.style("reference", places)
            unedited = judges.segment(translation(faces, style))
            for name, part in PARTS.items():
                for scale in SCALES:
                    asked = scaled(faces.labels, part, scale)
                    edited = judges.segment(translation(faces, style, asked))
                    wrong_before, wrong_after = ((seen == part) != (asked == part) for seen in (unedited, edited))
                    due[name, scale] += int((wrong_before & (asked != faces.labels)).sum())
                    gained[name, scale] += int(wrong_before.sum() - wrong_after.sum())
                advance(len(places))

    curves = {}
    for name in PARTS:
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
