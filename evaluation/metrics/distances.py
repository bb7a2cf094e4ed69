"""Distances between two sets of images: FID (Heusel et al. 2017) and KID (Bińkowski et al. 2018)."""

import torch
from torch import Tensor

from evaluation.metrics.summary import Summary
from evaluation.scores import Scores

FEWEST = 2  # images in a set


def frechet_distance(a: Summary, b: Summary) -> float:
    """The trace of the root of the covariances' product is a sum of singular values: real, even for few images."""
    shared = torch.linalg.svdvals(a.root @ b.root.T).sum()
    distance = (a.mean - b.mean).square().sum() + a.root.square().sum() + b.root.square().sum() - 2 * shared
    return max(float(distance), 0.0)


def kernel_distance(x: Tensor, y: Tensor) -> tuple[float, float]:
    """The unbiased squared MMD under the cubic kernel, and its standard error over both samples."""
    x, y = x.double(), y.double()

    def kernel(a: Tensor, b: Tensor) -> Tensor:
        return (a @ b.T / a.shape[1] + 1) ** 3

    across = kernel(x, y)
    pulls = [
        kernel(own, own).fill_diagonal_(0).sum(1) / (len(own) - 1) - across.mean(axis) for own, axis in ((x, 1), (y, 0))
    ]
    variance = sum(4 * float(pull.var()) / len(pull) for pull in pulls)
    return sum(float(pull.mean()) for pull in pulls), variance**0.5


def distance_name(group: str) -> str:
    """`fid_dinov2` to `{}_dinov2`, which takes `fid` or `kid`."""
    return group.replace("fid", "{}", 1)


def compare(images: Summary, real: Summary, name: str) -> Scores:
    """`name` has {} where `fid` or `kid` goes."""
    scores = Scores()
    if min(len(images.sample), len(real.sample)) < FEWEST:
        scores.skip([name.format("fid"), name.format("kid")], f"A distance needs at least {FEWEST} faces on each side.")
    else:
        scores.put(name.format("fid"), frechet_distance(images, real))
        scores.put(name.format("kid"), *kernel_distance(images.sample, real.sample))
    return scores
