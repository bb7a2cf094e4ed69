from dataclasses import replace
from itertools import combinations

import pytest
import torch

from data_prep.drawn import draw_face
from evaluation.metrics.lpips import Lpips, trunk_weights
from facialgan.config.evaluation import PAPER, Weights
from facialgan.device import Compute
from facialgan.tensors import stacked
from flows.bench.evaluate import stock_lpips


@pytest.mark.parametrize("net", ["alex", "vgg"])
def test_lpips_agrees_with_the_package_pair_by_pair(net, alex_file):
    config = replace(PAPER, lpips_net=net, weights=Weights(alex=alex_file), batch=8)
    groups = stacked(draw_face(n, 64)[0] for n in range(12)).unflatten(0, (3, 4))
    stock = stock_lpips(net, trunk_weights(config, ""))
    with torch.no_grad():
        pairs = [stock(a, b).flatten() for a, b in combinations((groups / 127.5 - 1).unbind(1), 2)]
    for precision, tolerance in (("fp32", 1e-3), ("bf16", 1e-2)):
        ours = Lpips(config, Compute.choose(precision, "cpu"), "")(groups)
        assert ours.tolist() == pytest.approx(torch.stack(pairs).mean(0).tolist(), rel=tolerance)


def test_lpips_refuses_floats_whose_range_it_cannot_know(config):
    with pytest.raises(TypeError, match="8-bit"):
        Lpips(config, Compute.choose(), "")(torch.rand(1, 2, 3, 64, 64))
