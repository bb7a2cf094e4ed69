"""Table 1: the realism and the diversity of translations."""

import math
from pathlib import Path

import torch
from torch import Tensor

from evaluation.judges.panel import Pretrained
from evaluation.metrics.distances import compare, distance_name
from evaluation.metrics.summary import Accumulator, Summary, remembered
from evaluation.scores import Scores
from evaluation.translation import GUIDES, Advance, Direction, Translation, shuffled
from facialgan.config.evaluation import EvaluationConfig
from facialgan.data.shards import FaceSet


def gaps_closed(scores: Scores) -> Scores:
    """How far the outputs have come, by KID on DINOv2, on the way from their unchanged sources to real faces."""
    closed, kid = Scores(), scores.metrics
    start, end = (kid.get(f"{name}_kid_dinov2", math.nan) for name in ("unchanged", "real"))
    for guide in GUIDES:
        name, own = f"gap_closed_dinov2_{guide}", f"kid_dinov2_{guide}"
        if own in kid and start > max(end, 0):
            closed.put(name, (start - kid[own]) / (start - end), scores.errors[own] / (start - end))
        else:
            closed.skip([name], "The sources are no further from the target domain than real faces are.")
    return closed


class StyleTransfer:
    def __init__(
        self, networks: Pretrained, train: FaceSet, config: EvaluationConfig, cache: Path, advance: Advance
    ) -> None:
        self._networks, self._train, self._config, self._cache, self._advance = networks, train, config, cache, advance
        self._lpips = f"lpips_{config.lpips_net}"

    def measure(self, translation: Translation) -> Scores:
        scores, features = Scores(), self._networks.features
        if not features and not self._networks.lpips:
            return scores
        sets = {(group, guide): Accumulator() for group in features for guide in GUIDES}
        spreads: dict[str, list[Tensor]] = {guide: [] for guide in GUIDES}
        for sources in translation.batches(self._config.sources):
            compared = len(sources.places[sources.places < (self._config.lpips_sources or math.inf)])
            lpips = self._networks.lpips if compared else None
            for guide in GUIDES:
                count = translation.outputs(guide)
                count = count if lpips else min(count, self._config.fid_outputs or count)
                outputs = [translation(sources, translation.looks(guide, sources.places, n)) for n in range(count)]
                for group, network in features.items():
                    for n, pixels in enumerate(outputs[: self._config.fid_outputs]):
                        sets[group, guide].add(network(pixels), independent=n == 0)
                if lpips and count > 1:
                    spreads[guide].append(lpips(torch.stack(outputs, 1)[:compared]))
            self._advance(len(sources.places))

        for (group, guide), outputs_seen in sets.items():
            scores.update(self._compare(group, outputs_seen.summary(), translation.direction, f"{{}}_{guide}"))
        for guide in GUIDES if self._networks.lpips else ():
            scores.put_mean(f"{self._lpips}_{guide}", spreads[guide], "There is only one person to take a style from.")
        return scores

    def baselines(self, direction: Direction) -> Scores:
        """What real faces of the target domain score, and what the sources do if they are returned unchanged."""
        scores, config = Scores(), self._config
        for group in self._networks.features:
            for name, domain in (("real_{}", direction.target), ("unchanged_{}", direction.source)):
                faces = self._real(group, direction.faces, domain, config.sources)
                scores.update(self._compare(group, faces, direction, name))
        members = min(config.outputs, direction.referees)
        if self._networks.lpips and members > 1:
            groups = direction.references[: len(direction.references) // members * members]
            groups = groups[: config.lpips_sources and members * config.lpips_sources]
            spreads = [
                self._networks.lpips(direction.faces.take(indices).image.unflatten(0, (-1, members)))
                for indices in groups.split(members * max(config.batch // members, 1))
            ]
            scores.put_mean(f"real_{self._lpips}", spreads)
        return scores

    def _compare(self, group: str, images: Summary, direction: Direction, name: str) -> Scores:
        name = name.format(distance_name(group))
        if (self._train.domain == direction.target).any():
            return compare(images, self._real(group, self._train, direction.target, self._config.real_faces), name)
        return Scores(not_measured={name.format(kind): "The domain has no training faces." for kind in ("fid", "kid")})

    def _real(self, group: str, faces: FaceSet, domain: int, count: int | None) -> Summary:
        indices = shuffled(faces, domain, self._config.seed)[:count]
        batches = (faces.take(some).image for some in indices.split(self._config.batch))
        content = faces.dataset.fingerprint, faces.dataset.size, faces.split, indices.tolist()
        return remembered(self._networks.features[group], batches, content, self._cache)
