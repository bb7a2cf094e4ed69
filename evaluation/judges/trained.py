"""The judges that the pipeline trains. A version keeps its own, so later releases must be able to read them."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from evaluation.judges.classifier import Classifier, Verdict, train_classifier
from evaluation.judges.embedder import Embedder, train_embedder
from evaluation.judges.segmenter import HAIR, WITH_HAIR, train_judge_segmenter
from facialgan.checksums import sha256_of
from facialgan.config.evaluation import EvaluationConfig, JudgeConfig
from facialgan.data.manifest import UNKNOWN, Dataset
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.errors import InputError
from facialgan.labels import BACKGROUND, FIVE
from facialgan.networks.segmenter import Segmenter
from facialgan.tensors import to_signal
from facialgan.training.tracking import Tracker

WEIGHTS, DESCRIPTION = "judges.safetensors", "judges.json"

log = logging.getLogger("facialgan")


def train_judges(
    dataset: Dataset, config: EvaluationConfig, out: Path, tracker: Tracker, earlier: Path | None = None
) -> None:
    """On the `train` split alone. `earlier` judges serve instead, but for one that lacks a domain or the hair."""
    faces, compute = FaceSet(dataset, "train"), Compute.choose(config.precision)
    judges, networks = _lengthened(config.judges, len(faces)), nn.ModuleDict()
    facts: dict[str, Any] = {"faces": len(faces)}
    if earlier:
        old = Judges(earlier, (), compute)
        facts, networks = old.facts, old.networks
        log.info("%d faces are too few to train judges on, so those of an earlier version serve.", len(faces))
    if not set(dataset.domains) <= set(facts.get("domains", ())):
        networks["classifier"] = train_classifier(faces, judges, compute, tracker)
        facts |= {"domains": dataset.domains, "classifier_size": judges.classifier_size}
        facts["knows_smiles"] = {0, 1} <= set(faces.smile.tolist())
    if "segmenter" not in networks or ("hair" in dataset.scheme.present and not facts["knows_hair"]):
        networks["segmenter"] = segmenter = train_judge_segmenter(dataset, judges, compute, tracker)
        facts |= {"segmenter": [segmenter.size, segmenter.width], "knows_hair": segmenter.scheme is WITH_HAIR}
    people = len(faces.identity[faces.identity != UNKNOWN].unique())
    if judges.train_embedder and "embedder" not in networks and people > 1:
        networks["embedder"] = train_embedder(faces, judges, compute, tracker)

    out.mkdir(parents=True, exist_ok=True)
    save_file({key: value.cpu().contiguous() for key, value in networks.state_dict().items()}, out / WEIGHTS)
    description = facts | {"networks": list(networks), "sha256": sha256_of(out / WEIGHTS)}
    (out / DESCRIPTION).write_text(json.dumps(description, indent=2))


def faces_learned(folder: Path) -> int:
    return json.loads((folder / DESCRIPTION).read_bytes())["faces"]


def _lengthened(config: JudgeConfig, faces: int) -> JudgeConfig:
    """An epoch of a small set is too few steps to learn from."""
    schedules = {name: getattr(config, name) for name in ("classifier", "segmenter", "embedder")}
    factor = max(config.least_faces / faces, 1)
    return replace(config, **{name: replace(one, epochs=factor * one.epochs) for name, one in schedules.items()})


class Judges:
    """Each takes (N, 3, H, W) uint8 pixels of any size on any device, and answers on the CPU."""

    def __init__(self, folder: Path, domains: Sequence[str], compute: Compute) -> None:
        """`domains` are those to tell apart, of the ones that it knows."""
        self._compute = compute
        try:
            self.facts = stored = json.loads((folder / DESCRIPTION).read_bytes())
            if sha256_of(folder / WEIGHTS) != stored["sha256"]:
                raise ValueError(f"{WEIGHTS} does not match its checksum")
            self._domains = [stored["domains"].index(name) for name in domains]
            with torch.device("meta"):
                self._classifier = Classifier(stored["classifier_size"], len(stored["domains"]))
                (size, width), scheme = stored["segmenter"], WITH_HAIR if stored["knows_hair"] else FIVE
                self._segmenter, self._embedder = Segmenter(size, width, 1, scheme), Embedder()
            self.networks = nn.ModuleDict({name: getattr(self, f"_{name}") for name in stored["networks"]})
            self.networks.load_state_dict(load_file(folder / WEIGHTS), assign=True)
        except (OSError, KeyError, TypeError, ValueError, AttributeError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"The judges in {folder} cannot be used: {error}. Delete it to train them again."
            ) from error
        compute.place(self.networks).eval().requires_grad_(False)
        self.identity: str = stored["sha256"][:16]
        self.knows_smiles: bool = stored["knows_smiles"]
        self.knows_hair: bool = stored["knows_hair"]
        self.knows_people = "embedder" in self.networks

    def classify(self, pixels: Tensor) -> Verdict:
        with self._compute.autocast():
            domain, smile, texture = (part.cpu() for part in self._classifier(pixels.to(self._compute.device)))
        return Verdict(domain[:, self._domains], smile, texture)

    def segment(self, pixels: Tensor) -> Tensor:
        """Label maps of the five classes."""
        labels = self._parts(pixels)
        return labels.masked_fill(labels == HAIR, BACKGROUND)

    def hair(self, pixels: Tensor) -> Tensor:
        return self._parts(pixels) == HAIR

    def _parts(self, pixels: Tensor) -> Tensor:
        with self._compute.autocast():
            return self._segmenter.predict(to_signal(pixels.to(self._compute.device)))[0].cpu()

    def unframed(self, sources: Tensor) -> tuple[Callable[[Tensor], Tensor], Tensor]:
        """The embedder was trained on whole frames, so it misses no face."""
        return self.embed, torch.zeros(len(sources), dtype=torch.bool)

    def embed(self, pixels: Tensor) -> Tensor:
        with self._compute.autocast():
            return self._embedder(pixels.to(self._compute.device)).cpu()
