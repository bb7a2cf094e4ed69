"""The cheap evaluation during training, on other faces than the final report's."""

import statistics
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from evaluation.edits import borrowed
from evaluation.judges.panel import Panel
from evaluation.metrics.segmentation import iou
from evaluation.translation import Translation, directions, require_domains, shuffled
from facialgan.bundle import Bundle
from facialgan.config.evaluation import EvaluationConfig
from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.editing.face_editor import FaceEditor

REAL_FACES = 256  # per domain
RECOGNISED = 12  # per direction: the embedder may be much the largest network here
COLLAPSE = 0.15  # of the diversity of real faces


class Probe:
    """The faces, styles and edits are the same at every call, so two scores differ only because the models do.

    It uses the trained judges and no Inception. Its numbers rank the snapshots of one run, and no others.
    """

    def __init__(
        self,
        dataset: Dataset,
        judges: Path,
        config: EvaluationConfig,
        arcface: str | None = None,
        detector: str | None = None,
    ) -> None:
        metrics = replace(config.metrics, fid=False, fid_tf=False, fid_dinov2=False, lpips=False)
        count = config.probe_sources
        self._config = config = replace(config, metrics=metrics, sources=count, edit_sources=count, outputs=2)
        self._dataset, self._panel = dataset, Panel(dataset, judges, config, arcface, detector)
        train = FaceSet(dataset, "train")
        every = directions(FaceSet(dataset, "select"), config)
        every = [direction for direction in every if (train.domain == direction.target).any()]
        every = every or directions(train, config)[:1]
        # One direction into each domain, so that the cost grows with the domains and not with their pairs.
        every.sort(key=lambda direction: (direction.target - direction.source) % len(dataset.domains), reverse=True)
        self._directions = list({direction.target: direction for direction in every}.values())

        real = {}
        for direction in self._directions:
            batches = shuffled(train, direction.target, config.seed)[:REAL_FACES].split(config.batch)
            textures = [self._panel.judges.classify(train.take(some).image).texture for some in batches]
            real[direction.target] = torch.cat(textures)
        spread = torch.cat(list(real.values())).std(0, correction=0)
        self._scale = spread + 0.1 * spread.mean() + 1e-6  # a channel that real faces never excite must not dominate
        self._real = {domain: texture / self._scale for domain, texture in real.items()}
        self._people = {}
        for direction in self._directions if self._panel.recogniser else ():
            assert self._panel.recogniser
            pixels = direction.faces.take(direction.sources[: min(RECOGNISED, config.probe_sources)]).image
            embed, _ = self._panel.recogniser(pixels)
            self._people[direction.target] = embed, embed(pixels)

    def __call__(self, bundle: Bundle) -> dict[str, float]:
        """`score` is the distance from real faces, plus the mean shortfall of the edit IoUs, plus 1 if collapsed."""
        require_domains(bundle, self._dataset.domains)
        found: dict[str, list[float]] = defaultdict(list)
        editor = FaceEditor(bundle, compute=self._panel.compute)
        for direction in self._directions:
            for name, value in self._measure(Translation(editor, direction, self._config)).items():
                found[name].append(value)
        result = {name: statistics.fmean(values) for name, values in found.items()}
        control = statistics.fmean([value for name, value in result.items() if name.startswith("edit_iou")] or [0])
        collapsed = float(result["diversity"] < COLLAPSE)
        return {"score": result["distance"] + 1 - control + collapsed, "collapsed": collapsed, **result}

    def _measure(self, translation: Translation) -> dict[str, float]:
        direction, judges = translation.direction, self._panel.judges
        values: dict[str, list[Tensor]] = defaultdict(list)
        textures: list[Tensor] = []
        first: list[Tensor] = []
        for sources in translation.batches(self._config.probe_sources):
            looks = [translation.looks(guide, sources.places, n) for guide in ("reference", "latent") for n in range(2)]
            outputs = [translation(sources, some) for some in looks]
            verdicts = [judges.classify(pixels) for pixels in outputs]
            textures.append(torch.stack([verdict.texture / self._scale for verdict in verdicts]))
            values["domain_accuracy"].append(verdicts[0].domain.argmax(1) == direction.target)
            first += list(outputs[0][: max(RECOGNISED - len(first), 0)])

            asked, donors = sources.faces.labels, direction.donors(sources.places)
            for part in translation.scheme.editable.values():  # all in one pass
                asked = borrowed(asked, part, donors, translation.scheme)
            seen = judges.segment(translation(sources, looks[0], asked))
            for name, part in translation.scheme.editable.items():
                values[f"edit_iou_{name}"].append(iou(seen, asked, part)[(asked == part).flatten(1).any(1)])
        if direction.target in self._people:
            embed, people = self._people[direction.target]
            values["identity_similarity"].append((people * embed(torch.stack(first))).sum(1))

        real, texture = self._real[direction.target], torch.cat(textures, 1)
        unit = _mean_distance(real) or 1.0
        guides = texture.unflatten(0, (2, 2))
        spreads = (guides[:, 0] - guides[:, 1]).norm(dim=2).mean(1)
        spreads = spreads if translation.outputs("reference") > 1 else spreads[1:]
        energy = statistics.fmean(2 * float(torch.cdist(one, real).mean()) - _mean_distance(one) for one in texture)
        means = {name: float(every.double().mean()) for name, some in values.items() if len(every := torch.cat(some))}
        return {"distance": max(energy / unit - 1, 0) ** 0.5, "diversity": float(spreads.min()) / unit, **means}


def _mean_distance(points: Tensor) -> float:
    return float(torch.pdist(points).mean()) if len(points) > 1 else 0.0
