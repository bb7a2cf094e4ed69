"""The judges that the pipeline trains. Their folder is named by their data and their code, so it has no version."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from evaluation.judges.classifier import Classifier, Verdict, train_classifier
from evaluation.judges.embedder import Embedder, train_embedder
from evaluation.judges.segmenter import HAIR, WITH_HAIR, train_judge_segmenter
from facialgan.checksums import sha256_of
from facialgan.config.evaluation import EvaluationConfig
from facialgan.data.manifest import UNKNOWN, Dataset
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.errors import InputError
from facialgan.labels import BACKGROUND, FIVE
from facialgan.networks.segmenter import Segmenter
from facialgan.tensors import to_signal
from facialgan.training.tracking import Tracker

WEIGHTS, DESCRIPTION = "judges.safetensors", "judges.json"


def train_judges(dataset: Dataset, config: EvaluationConfig, out: Path, tracker: Tracker) -> None:
    """On the `train` split alone."""
    faces, judges, compute = FaceSet(dataset, "train"), config.judges, Compute.choose(config.precision)
    networks = nn.ModuleDict({"classifier": train_classifier(faces, judges, compute, tracker)})
    networks["segmenter"] = segmenter = train_judge_segmenter(dataset, judges, compute, tracker)
    if judges.train_embedder and len(faces.identity[faces.identity != UNKNOWN].unique()) > 1:
        networks["embedder"] = train_embedder(faces, judges, compute, tracker)

    out.mkdir(parents=True, exist_ok=True)
    save_file({key: value.cpu().contiguous() for key, value in networks.state_dict().items()}, out / WEIGHTS)
    description = {
        "config": asdict(judges),
        "networks": list(networks),
        "segmenter_size": segmenter.size,
        "knows_hair": segmenter.scheme is WITH_HAIR,
        "knows_smiles": {0, 1} <= set(faces.smile.tolist()),
        "sha256": sha256_of(out / WEIGHTS),
    }
    (out / DESCRIPTION).write_text(json.dumps(description, indent=2))


class Judges:
    """Each takes (N, 3, H, W) uint8 pixels on any device, and answers on the CPU."""

    def __init__(self, folder: Path, dataset: Dataset, compute: Compute) -> None:
        self._compute = compute
        try:
            stored = json.loads((folder / DESCRIPTION).read_bytes())
            if sha256_of(folder / WEIGHTS) != stored["sha256"]:
                raise ValueError(f"{WEIGHTS} does not match its checksum")
            config, domains = stored["config"], len(dataset.domains)
            scheme = WITH_HAIR if stored["knows_hair"] else FIVE
            with torch.device("meta"):
                self._classifier = Classifier(config["classifier_size"], domains)
                self._segmenter = Segmenter(stored["segmenter_size"], config["segmenter_width"], domains, scheme)
                self._embedder = Embedder()
            networks = nn.ModuleDict({name: getattr(self, f"_{name}") for name in stored["networks"]})
            networks.load_state_dict(load_file(folder / WEIGHTS), assign=True)
        except (OSError, KeyError, TypeError, ValueError, AttributeError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"The judges in {folder} cannot be used: {error}. Delete it to train them again."
            ) from error
        compute.place(networks).eval().requires_grad_(False)
        self.identity: str = stored["sha256"][:16]
        self.knows_smiles: bool = stored["knows_smiles"]
        self.knows_hair: bool = stored["knows_hair"]
        self.knows_people = "embedder" in networks

    def classify(self, pixels: Tensor) -> Verdict:
        with self._compute.autocast():
            return Verdict(*(part.cpu() for part in self._classifier(pixels.to(self._compute.device))))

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
