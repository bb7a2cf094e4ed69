"""All three tables and the sweep, for one model."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from evaluation.findings import findings
from evaluation.judges.panel import Panel
from evaluation.metrics.attributes import measure_attributes
from evaluation.metrics.reshaping import measure_reshaping
from evaluation.metrics.restyling import chosen_by_tone, measure_hair_colour, measure_restyling, worst_hair_colour
from evaluation.metrics.segmentation import measure_segmentation
from evaluation.metrics.style_transfer import StyleTransfer, gaps_closed
from evaluation.metrics.sweep import limits_of_control, sweep
from evaluation.protocol import describe_protocol, metric_names
from evaluation.report import Report
from evaluation.scores import Scores, average
from evaluation.survey import Survey
from evaluation.translation import Advance, Translation, people_among
from facialgan.config.evaluation import EvaluationConfig
from facialgan.data.shards import FaceSet
from facialgan.training.tracking import Tracker

FEW_PEOPLE = 20
WELL_SAMPLED = 2048  # images: below the number of Inception's features, a covariance is singular


def measure(translations: Sequence[Translation], faces: FaceSet, panel: Panel, cache: Path, tracker: Tracker) -> Report:
    def counting(name: str, count: int | None, passes: int = 1, total: int = 0) -> Advance:
        total, done = total or passes * sum(len(one.direction.sources[:count]) for one in translations), 0

        def advance(more: int) -> None:
            nonlocal done
            done += more
            tracker.progress(f"evaluating {name}", done, total)

        return advance

    config, dataset, parts = panel.config, faces.dataset, list(faces.scheme.editable)
    each = [Scores() for _ in translations]
    table_1 = StyleTransfer(panel, FaceSet(dataset, "train"), config, cache, counting("style", config.sources))
    for scores, translation in zip(each, translations, strict=True):
        scores.update(table_1.measure(translation))
        scores.update(table_1.baselines(translation.direction))
    if {"domain", "smile", "identity"} - set(panel.absent):
        advance = counting("attributes", config.edit_sources)
        for scores, translation in zip(each, translations, strict=True):
            scores.update(measure_attributes(translation, panel, advance))
    if "reshaping" not in panel.absent:
        advance = counting("reshaping", config.sweep_sources)
        for scores, translation in zip(each, translations, strict=True):
            scores.update(measure_reshaping(translation, panel.recogniser, advance))
    curves = {}
    if "segmentation" not in panel.absent and translations:
        advance = counting("masks", config.edit_sources)
        for scores, translation in zip(each, translations, strict=True):
            scores.update(measure_segmentation(translation, panel.judges, advance))
        curves = sweep(translations, panel.judges, counting("limits", config.sweep_sources, len(parts)))

    photos, tones = Scores(), []
    if "restyling" not in panel.absent and translations:
        survey = Survey(faces)
        groups = chosen_by_tone(survey, config.edit_sources, config.seed)
        advance = counting("photos", None, total=sum(map(len, groups.values())))
        photos, by_tone = measure_restyling(translations[0].editor, survey, groups, panel, advance)
        tones = [{"tone": tone, "faces": len(groups[tone])} | asdict(scores) for tone, scores in by_tone.items()]
        if "hair" in dataset.scheme.present:
            advance = counting("hair", config.edit_sources)
            for scores, translation in zip(each, translations, strict=True):
                scores.update(measure_hair_colour(translation, survey, advance))
        photos.update(worst_hair_colour(each))

    overall = average(each)
    overall.update(photos)
    overall.update(gaps_closed(overall))
    overall.update(limits_of_control(curves))
    for group, names in metric_names(config, parts).items():
        if reason := panel.absent.get(group) or (not translations and "The data has no validation faces."):
            overall.skip(names, reason)
    return Report(
        **asdict(overall),
        protocol=describe_protocol(faces, config, panel),
        findings=list(findings(overall, config.lpips_net, parts)),
        notes=list(_notes(translations, each, overall, faces, config)),
        directions=[
            dict(zip(("source", "target"), one.direction.names, strict=True)) | asdict(scores)
            for one, scores in zip(translations, each, strict=True)
        ],
        sweep=curves,
        tones=tones,
    )


def _notes(
    translations: Sequence[Translation],
    each: Sequence[Scores],
    overall: Scores,
    faces: FaceSet,
    config: EvaluationConfig,
) -> Iterator[str]:
    if known := faces.dataset.splits["val"] - len(faces):
        yield f"{known} validation faces are left out: a model in this comparison was trained on them or their people."
    if translations and (people := people_among(faces.identity)) < FEW_PEOPLE:
        yield f"Only {len(faces)} faces, of {people} people, are held out. Luck moves every figure: trust the pictures."
    seen = {one.direction.names[0] for one in translations}
    if unseen := [name for name in faces.dataset.domains if name not in seen]:
        yield f"These domains have no validation faces, so nothing is translated from or to them: {', '.join(unseen)}."
    if any(name.startswith("fid") for name in overall.metrics):
        fewest = min(len(one.direction.sources[: config.sources]) for one in translations)
        if fewest < WELL_SAMPLED:
            yield (
                f"The fewest sources in a direction: {fewest}. FID rises as a set shrinks, for the real baseline "
                "too; KID does not."
            )
    if partly := sorted({name for scores in each for name in scores.not_measured} & set(overall.metrics)):
        yield f"Averaged over only the directions that allow them: {', '.join(partly)}."
    if share := overall.metrics.get("undetected_faces"):
        yield f"No face was detected in {share:.1%} of the sources. They are still scored, at the usual landmarks."
