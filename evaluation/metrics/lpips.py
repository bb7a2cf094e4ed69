"""LPIPS (Zhang et al. 2018) between all pairs of a group of images, from one pass over each image."""

from importlib.resources import files

import torch
from lpips.lpips import ScalingLayer
from torch import Tensor, nn
from torchvision import models

from facialgan.config.evaluation import EvaluationConfig
from facialgan.device import Compute
from facialgan.pretrained import State, digest, download_weights, fitting, read_weights
from facialgan.tensors import to_signal

# Each trunk, and the layers after which LPIPS reads it.
TRUNKS = {"alex": (models.alexnet, (1, 4, 7, 9, 11)), "vgg": (models.vgg16, (3, 8, 15, 22, 29))}


def trunk_weights(config: EvaluationConfig, remedy: str) -> State:
    if name := getattr(config.weights, config.lpips_net):
        return read_weights(name, remedy, "features.")
    return download_weights(models.AlexNet_Weights.IMAGENET1K_V1.url, remedy, "features.")


def linear_weights(net: str) -> State:
    """They are in torch's old format, but they are installed with the package, as its code is."""
    with (files("lpips") / "weights" / "v0.1" / f"{net}.pth").open("rb") as stream:
        return torch.load(stream, "cpu", weights_only=False)


class Lpips:
    def __init__(self, config: EvaluationConfig, compute: Compute, remedy: str) -> None:
        self.compute, self.batch, net = compute, config.batch, config.lpips_net
        state = trunk_weights(config, remedy)
        build, taps = TRUNKS[net]
        with fitting(getattr(config.weights, net), build.__name__, remedy):
            with torch.device("meta"):
                trunk = build().features
            nn.ModuleDict({"features": trunk}).load_state_dict(state, assign=True)
        compute.place(trunk)
        self.identity = digest(state)
        self.stages = [trunk[first + 1 : last + 1] for first, last in zip((-1, *taps), taps, strict=False)]
        self.scaling = ScalingLayer().to(compute.device)
        linear = linear_weights(net)
        self.channel_weights = [
            linear[f"lin{level}.model.1.weight"].flatten().to(compute.device) for level in range(len(taps))
        ]

    def __call__(self, groups: Tensor) -> Tensor:
        """(G, K, 3, H, W) uint8 to the (G,) mean distances over each group's K(K-1)/2 pairs."""
        if groups.dtype != torch.uint8:
            raise TypeError("LPIPS takes 8-bit pixels, so that their range cannot be mistaken.")
        return torch.cat([self._mean_of_pairs(some) for some in groups.split(max(self.batch // groups.shape[1], 1))])

    @torch.no_grad()
    def _mean_of_pairs(self, groups: Tensor) -> Tensor:
        """LPIPS is a weighted squared distance, and the mean of that over all pairs is twice the variance."""
        count, members = groups.shape[:2]
        x = self.scaling(to_signal(groups.flatten(0, 1).to(self.compute.device)))
        total = torch.zeros(count, device=x.device)
        for stage, weights in zip(self.stages, self.channel_weights, strict=True):
            with self.compute.autocast():
                x = stage(x)
            unit = x.permute(0, 2, 3, 1).float().reshape(count, members, -1, len(weights))
            unit = unit / (torch.linalg.vector_norm(unit, dim=3, keepdim=True) + 1e-10)
            squares = unit.sub_(unit.mean(1, keepdim=True)).square_() @ weights
            total += 2 * squares.mean(2).sum(1) / (members - 1)
        return total.cpu()
