"""Table 3: does the output follow its mask, and above all a mask that was changed?"""

from collections import defaultdict

from torch import Tensor

from evaluation.edits import borrowed
from evaluation.judges.trained import Judges
from evaluation.scores import Scores
from evaluation.translation import Advance, Translation
from facialgan.labels import BACKGROUND


def iou(a: Tensor, b: Tensor, part: int) -> Tensor:
    """(N,) intersection over union of one part in two batches of label maps."""
    a, b = a == part, b == part
    return (a & b).sum((1, 2)) / (a | b).sum((1, 2)).clamp(min=1)


def measure_segmentation(translation: Translation, judges: Judges, advance: Advance) -> Scores:
    values: dict[str, list[Tensor]] = defaultdict(list)
    for sources in translation.batches(translation.config.edit_sources):
        places, faces, _ = sources
        looks, donors = translation.looks("reference", places), translation.direction.donors(places)
        real, restyled = judges.segment(faces.image), judges.segment(translation(sources, looks))
        for prefix, seen in (("", restyled), ("real_", real)):
            values[f"{prefix}pixel_accuracy_all"].append((seen == faces.labels).double().mean((1, 2)))
        for prefix, seen in (("", restyled), ("real_", real), ("stranger_", donors)):
            values[f"{prefix}outline_iou"].append(iou(seen != BACKGROUND, faces.labels != BACKGROUND, True))
        for name, part in translation.scheme.editable.items():
            before = faces.labels == part
            for prefix, seen in (("", restyled), ("real_", real), ("stranger_", donors)):
                values[f"{prefix}pixel_accuracy_{name}"].append(((seen == part) == before).double().mean((1, 2)))
            values[f"real_iou_{name}"].append(iou(real, faces.labels, part)[before.flatten(1).any(1)])

            asked = borrowed(faces.labels, part, donors, translation.scheme)
            changed = (asked != faces.labels).flatten(1).any(1)
            followed = iou(judges.segment(translation(sources, looks, asked)), asked, part)
            values[f"edit_iou_{name}"].append(followed[changed])
            values[f"ignored_iou_{name}"].append(iou(real, asked, part)[changed])
            values[f"edit_gain_{name}"].append((followed - iou(restyled, asked, part))[changed])
        advance(len(places))

    scores = Scores()
    for name, batches in values.items():
        scores.put_mean(name, batches, "It needs two held-out faces of one domain that have this part.")
    return scores
