"""Table 2: does a translation reach its domain, smile when asked to, and keep the person?"""

from collections import defaultdict

import torch
from torch import Tensor

from evaluation.judges.panel import Panel
from evaluation.judges.recognition import Recogniser
from evaluation.metrics.identity import verify
from evaluation.scores import Scores
from evaluation.translation import Advance, Direction, Translation
from facialgan.data.manifest import UNKNOWN

TOO_FEW_PEOPLE = "Fixing a threshold on some pairs and scoring others needs at least 4 faces of different people."


def measure_attributes(translation: Translation, panel: Panel, advance: Advance) -> Scores:
    direction, classify, recogniser = translation.direction, panel.judges.classify, panel.recogniser
    hits: dict[str, list[Tensor]] = defaultdict(list)
    embeddings: dict[str, list[Tensor]] = defaultdict(list)
    for sources in translation.batches(translation.config.edit_sources):
        places, faces, _ = sources
        looks = translation.looks("reference", places)
        restyled, smiled = translation(sources, looks), translation(sources, looks, smile=1)
        real, fake = classify(faces.image), classify(restyled)
        if "domain" not in panel.absent:
            from_noise = classify(translation(sources, translation.looks("latent", places)))
            hits["domain_accuracy"].append(fake.domain.argmax(1) == direction.target)
            hits["domain_accuracy_latent"].append(from_noise.domain.argmax(1) == direction.target)
            hits["unchanged_domain_accuracy"].append(real.domain.argmax(1) == direction.target)
            hits["real_domain_accuracy"].append(real.domain.argmax(1) == direction.source)
        if "smile" not in panel.absent:
            hits["smile_accuracy"].append(classify(smiled).smile.argmax(1)[faces.smile == 0])
            hits["ignored_smile_accuracy"].append(fake.smile.argmax(1)[faces.smile == 0])
            hits["kept_smile_accuracy"].append(fake.smile.argmax(1)[faces.smile == 1])
            hits["real_kept_smile_accuracy"].append(real.smile.argmax(1)[faces.smile == 1])
            hits["real_smile_accuracy"].append((real.smile.argmax(1) == faces.smile)[faces.smile != UNKNOWN])
        if recogniser:
            embed, undetected = recogniser(faces.image)
            hits["undetected_faces"].append(undetected)
            for name, pixels in (("source", faces.image), ("restyled", restyled), ("smiled", smiled)):
                embeddings[name].append(embed(pixels))
            references = translation.references(places).image
            donors = recogniser(references)[0](references)
            for name, own in (("reference_similarity", "restyled"), ("unchanged_reference_similarity", "source")):
                hits[name].append((embeddings[own][-1] * donors).sum(1))
        advance(len(places))

    scores = Scores()
    for name, batches in hits.items():
        scores.put_mean(name, batches, "No held-out face has the smile label that it needs.")
    if recogniser:
        source, restyled, smiled = (torch.cat(batches) for batches in embeddings.values())
        indices = direction.sources[: len(source)]
        people, neutral = direction.faces.identity[indices], direction.faces.smile[indices] != 1
        scores.put_mean("identity_accuracy", verify(source, restyled, people), TOO_FEW_PEOPLE)
        with_smile = verify(source[neutral], smiled[neutral], people[neutral])
        scores.put_mean("identity_accuracy_smile", with_smile, TOO_FEW_PEOPLE)
        scores.put_mean("identity_similarity", [(source * restyled).sum(1)])
        scores.update(_on_real_pairs(direction, source, recogniser, translation.config.batch))
    return scores


def _on_real_pairs(direction: Direction, sources: Tensor, recogniser: Recogniser, batch: int) -> Scores:
    """The same test, with another photo of the person in place of the output."""
    people, places, partners = direction.faces.identity, [], []
    for place, index in enumerate(direction.sources[: len(sources)].tolist()):
        photos = torch.nonzero((people == people[index]) & (people != UNKNOWN))[:, 0].tolist()
        if len(photos) > 1:
            places.append(place)
            partners.append(photos[photos.index(index) - 1])
    accuracies = []
    if partners:
        batches = (direction.faces.take(some).image for some in torch.tensor(partners).split(batch))
        others = torch.cat([recogniser(pixels)[0](pixels) for pixels in batches])
        accuracies = verify(sources[places], others, people[partners])
    scores = Scores()
    scores.put_mean("real_identity_accuracy", accuracies, "Too few held-out people are known to have two photos.")
    return scores
