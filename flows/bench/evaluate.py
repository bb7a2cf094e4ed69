"""Table 1 by our path and by the plain one, on the same model, faces and styles."""

import statistics
import time
import warnings
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import lpips
import torch
from PIL import Image
from torch import Tensor, nn
from torchvision import models, transforms

from data_prep import prepare
from data_prep.drawn import write_drawn_faces
from evaluation.judges.panel import Pretrained
from evaluation.metrics.distances import frechet_distance
from evaluation.metrics.lpips import linear_weights, trunk_weights
from evaluation.metrics.style_transfer import StyleTransfer
from evaluation.metrics.summary import Accumulator, Summary
from evaluation.scores import Scores, average
from evaluation.translation import GUIDES, Direction, Translation, directions, shuffled
from facialgan import FaceEditor
from facialgan.bundle import Bundle
from facialgan.config import Config
from facialgan.config.evaluation import PAPER, EvaluationConfig
from facialgan.data.manifest import Dataset
from facialgan.data.shards import FaceSet
from facialgan.device import Compute
from facialgan.pretrained import State, read_weights
from facialgan.tensors import photos
from flows.bench.timing import median_seconds, peak_memory_mb

REAL_PER_SOURCE = 14  # as in CelebA-HQ: 28,000 training faces to 2,000 sources


def bench_evaluate(config: Config, sources: int) -> dict[str, Any]:
    with TemporaryDirectory(prefix="facialgan-") as work:
        write_drawn_faces(Path(work, "faces"), max(300, 50 * sources), config.model.size)
        dataset = prepare(f"{work}/faces", f"{work}/shards", config.model.size)
        torch.manual_seed(config.seed)
        return benchmark(Bundle(config.model, dataset.domains), dataset, config.evaluation, sources, Path(work))


def benchmark(bundle: Bundle, dataset: Dataset, config: EvaluationConfig, sources: int, work: Path) -> dict[str, Any]:
    """The paper's protocol on so many sources per domain. Our path is timed first with an empty cache, then warm."""
    config = replace(
        config,
        metrics=replace(config.metrics, fid=True, lpips=True, fid_tf=False, fid_dinov2=False, identity=False),
        sources=sources,
        edit_sources=sources,
        outputs=PAPER.outputs,
        fid_outputs=None,
        real_faces=REAL_PER_SOURCE * sources,
    )
    networks = Pretrained(config)
    networks.require_all()
    editor = FaceEditor(bundle, compute=networks.compute)
    train, every = FaceSet(dataset, "train"), directions(FaceSet(dataset, "val"), config)
    table, ours = StyleTransfer(networks, train, config, work, lambda faces: None), Scores()

    def run() -> None:
        ours.update(average([table.measure(Translation(editor, direction, config)) for direction in every]))

    cold, warm = median_seconds(run, repeats=1, warmup=0), median_seconds(run, warmup=0)
    memory = peak_memory_mb()
    plain_way = PlainWay(bundle, train, config, work)
    start = time.perf_counter()
    plain = average([plain_way.measure(direction, guide) for direction in every for guide in GUIDES]).metrics
    seconds = time.perf_counter() - start
    return {
        "seconds": warm,
        "cold_seconds": cold,
        "plain_seconds": seconds,
        "speedup": seconds / warm,
        "cold_speedup": seconds / cold,
        "largest_difference": max(abs(ours.metrics[name] / value - 1) for name, value in plain.items()),
        "outputs": sum(len(direction.sources[:sources]) for direction in every) * len(GUIDES) * config.outputs,
        "batch": config.batch,
        "device": str(networks.compute.device),
        "precision": networks.compute.precision,
        "peak_memory_mb": memory,
    }


def stock_lpips(net: str, trunk: State) -> nn.Module:
    """The lpips package's own module, on given weights."""
    with warnings.catch_warnings(action="ignore"):  # it calls torchvision in a deprecated way
        module = lpips.LPIPS(net=net, pretrained=False, pnet_rand=True, verbose=False)
    module.load_state_dict(linear_weights(net), strict=False)
    module.net.load_state_dict({key: trunk[f"features.{key.partition('.')[2]}"] for key in module.net.state_dict()})
    return module


class PlainWay:
    """In fp32: a whole generator pass per output, PNGs written and read back, real features computed for each FID,
    and LPIPS pair by pair. It does use our Fréchet distance: SciPy's matrix root would swamp so short a run.
    """

    def __init__(self, bundle: Bundle, train: FaceSet, config: EvaluationConfig, work: Path) -> None:
        self._editor, self._train, self._work = FaceEditor(bundle, compute=Compute.choose("fp32")), train, work
        self._config, self._device = config, self._editor.engine.compute.device
        self._inception = models.inception_v3(aux_logits=False, init_weights=False)
        self._inception.load_state_dict(read_weights(config.weights.inception, ""), strict=False)
        self._inception.fc = nn.Identity()
        self._inception.to(self._device).eval()
        self._lpips = stock_lpips(config.lpips_net, trunk_weights(config, "")).to(self._device)
        normalise = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
        self._prepare = transforms.Compose([transforms.Resize(299), transforms.ToTensor(), normalise])

    @torch.no_grad()
    def measure(self, direction: Direction, guide: str) -> Scores:
        config, files, distances = self._config, list[Path](), list[float]()
        translation = Translation(self._editor, direction, config)
        for places, _, _ in translation.batches(config.sources):
            looks = (translation.looks(guide, places, n) for n in range(translation.outputs(guide)))
            outputs = [translation(translation.sources(places), some) for some in looks]
            for photo in photos(torch.cat(outputs)):
                files.append(self._work / f"{len(files)}.png")
                photo.save(files[-1])
            for a, b in combinations(outputs, 2):
                distances += self._lpips(*(x.to(self._device) / 127.5 - 1 for x in (a, b))).flatten().tolist()
        real = shuffled(self._train, direction.target, config.seed)[: config.real_faces]
        made = self._summary([Image.open(file).convert("RGB") for file in files])
        fid = frechet_distance(made, self._summary(photos(self._train.take(real).image)))
        return Scores({f"fid_{guide}": fid, f"lpips_{config.lpips_net}_{guide}": statistics.fmean(distances)})

    def _summary(self, images: list[Image.Image]) -> Summary:
        accumulator = Accumulator()
        for start in range(0, len(images), self._config.batch):
            batch: Tensor = torch.stack([self._prepare(image) for image in images[start : start + self._config.batch]])
            accumulator.add(self._inception(batch.to(self._device)))
        return accumulator.summary()
