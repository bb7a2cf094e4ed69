"""A small face embedder, trained with the ArcFace loss (Deng et al. 2019) on the data's own identities.

It is for drawn faces, on which a network that was trained on photos means nothing.
"""

from collections.abc import Mapping
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from facialgan.config.evaluation import JudgeConfig
from facialgan.data.manifest import UNKNOWN
from facialgan.data.shards import Faces, FaceSet
from facialgan.device import Compute
from facialgan.tensors import to_signal
from facialgan.training.supervised import fit
from facialgan.training.tracking import Tracker

SIZE, WIDTHS, DIMENSIONS = 64, (3, 16, 32, 64, 64), 64
SCALE, MARGIN = 16.0, 0.3  # of the logits, and in radians
DIMMING = 0.5, 0.2  # the most, of a picture and of each channel: a person who takes another skin tone is still the same


class Embedder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for a, b in pairwise(WIDTHS):
            self.layers.extend([nn.Conv2d(a, b, 3, 2, 1, bias=False), nn.BatchNorm2d(b), nn.ReLU(inplace=True)])
        cells = (SIZE >> len(WIDTHS) - 1) ** 2
        self.layers.extend([nn.Flatten(), nn.Linear(cells * WIDTHS[-1], DIMENSIONS), nn.BatchNorm1d(DIMENSIONS)])

    def forward(self, pixels: Tensor) -> Tensor:
        """Unit vectors."""
        return F.normalize(self.layers(F.interpolate(to_signal(pixels), SIZE, mode="bilinear", antialias=True)).float())


def arcface_loss(cosines: Tensor, identity: Tensor) -> Tensor:
    """Cross-entropy after widening the angle to the right person's centre by the margin."""
    right = torch.arange(cosines.shape[1], device=cosines.device) == identity[:, None]
    widened = (cosines.clamp(-0.9999, 0.9999).acos() + MARGIN).clamp(max=torch.pi).cos()
    logits = SCALE * torch.where(right, widened, cosines)
    return F.cross_entropy(logits, identity, ignore_index=UNKNOWN, reduction="none").mean()


def train_embedder(faces: FaceSet, config: JudgeConfig, compute: Compute, tracker: Tracker) -> Embedder:
    torch.manual_seed(config.seed)
    embedder, centres = Embedder(), nn.Embedding(int(faces.identity.max()) + 1, DIMENSIONS)
    nn.init.normal_(centres.weight, std=0.02)

    def losses(batch: Faces) -> Mapping[str, Tensor]:
        gains = 1 - DIMMING[0] * torch.rand(len(batch.image), 1, 1, 1)
        gains = gains * (1 - DIMMING[1] * torch.rand(len(batch.image), 3, 1, 1))
        cosines = embedder((batch.image * gains.to(batch.image.device)).to(torch.uint8)) @ F.normalize(centres.weight).T
        return {"arcface": arcface_loss(cosines.float(), batch.identity)}

    fit(
        nn.ModuleList([embedder, centres]),
        losses,
        faces,
        config.embedder,
        config.seed,
        "judge_embedder",
        compute,
        tracker,
    )
    return embedder
