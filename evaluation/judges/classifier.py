"""The judge of domain and smile: one ResNet-18 with an output for each."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from evaluation.judges.features import imagenet_input
from facialgan.config.evaluation import JudgeConfig
from facialgan.data.manifest import UNKNOWN
from facialgan.data.shards import Faces, FaceSet
from facialgan.device import Compute
from facialgan.pretrained import resnet18
from facialgan.training.supervised import fit
from facialgan.training.tracking import Tracker

REMEDY = (
    "Name a ResNet-18 with --set evaluation.judges.classifier_start=FILE, "
    "or train that judge from scratch with --set evaluation.judges.classifier_start=null."
)


class Verdict(NamedTuple):
    domain: Tensor  # (N, domains) logits
    smile: Tensor  # (N, 2) logits
    texture: Tensor  # (N, 448): the mean of each channel of the first three stages, which the labels have shaped least


class Classifier(nn.Module):
    def __init__(self, size: int, domains: int, trunk: nn.Module | None = None) -> None:
        super().__init__()
        self.size = size
        self.trunk = nn.Sequential(*list((trunk or resnet18(None, REMEDY)).children())[:-2])
        self.to_domain, self.to_smile = nn.Linear(512, domains), nn.Linear(512, 2)

    def forward(self, pixels: Tensor) -> Verdict:
        x = F.interpolate(imagenet_input(pixels), self.size, mode="bilinear", antialias=True)
        x = self.trunk[:4](x.contiguous(memory_format=torch.channels_last))
        means = []
        for stage in self.trunk[4:]:
            x = stage(x)
            means.append(x.float().mean((2, 3)))
        return Verdict(self.to_domain(means[-1]).float(), self.to_smile(means[-1]).float(), torch.cat(means[:-1], 1))


def starting_trunk(config: JudgeConfig) -> nn.Module:
    return resnet18(config.classifier_start, REMEDY)


def train_classifier(faces: FaceSet, config: JudgeConfig, compute: Compute, tracker: Tracker) -> Classifier:
    torch.manual_seed(config.seed)
    network = Classifier(config.classifier_size, len(faces.dataset.domains), starting_trunk(config))

    def losses(batch: Faces) -> Mapping[str, Tensor]:
        verdict = network(batch.image)
        smile = F.cross_entropy(verdict.smile, batch.smile, ignore_index=UNKNOWN, reduction="none")
        return {"domain": F.cross_entropy(verdict.domain, batch.domain), "smile": smile.mean()}

    fit(network, losses, faces, config.classifier, config.seed, "judge_classifier", compute, tracker)
    return network
