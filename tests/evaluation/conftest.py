from dataclasses import replace

import pytest
import torch
from torch import nn
from torchvision.models import alexnet

from data_prep import prepare
from data_prep.drawn import write_drawn_faces
from evaluation.judges.trained import train_judges
from facialgan.bundle import Bundle
from facialgan.config.evaluation import OFFLINE, Weights
from facialgan.config.model import ModelConfig
from facialgan.config.training import Schedule
from facialgan.recipes.layout.config import Training
from facialgan.training.tracking import Tracker

SIZE = 32


@pytest.fixture(scope="session")
def alex_file(tmp_path_factory):
    """AlexNet's layers with random weights: enough to test how LPIPS is computed, with no download."""
    torch.manual_seed(0)
    with torch.device("meta"):
        trunk = alexnet().features
    for name, weights in trunk.to_empty(device="cpu").named_parameters():
        nn.init.kaiming_normal_(weights) if name.endswith("weight") else nn.init.zeros_(weights)
    file = tmp_path_factory.mktemp("weights") / "alex.pth"
    torch.save(dict(trunk.named_parameters("features")), file)  # as in the real file, they require grad
    return str(file)


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    write_drawn_faces(folder / "faces", 900, SIZE, merged=False)
    return prepare(str(folder / "faces"), str(folder / "shards"), SIZE)


@pytest.fixture(scope="session")
def config(alex_file):
    """No download, but judges that are trained for long enough to be right."""
    judges = replace(
        OFFLINE.judges,
        classifier=Schedule(steps=50, batch=32, learning_rate=1e-3),
        segmenter=Schedule(steps=200, batch=16, learning_rate=2e-2),
        segmenter_width=8,
        embedder=Schedule(steps=150, batch=64, learning_rate=5e-3),
    )
    return replace(
        OFFLINE,
        metrics=replace(OFFLINE.metrics, lpips=True),
        lpips_net="alex",
        weights=Weights(alex=alex_file),
        judges=judges,
        sources=8,
        outputs=3,
        edit_sources=32,
        sweep_sources=4,
        probe_sources=16,
    )


@pytest.fixture(scope="session")
def judges(dataset, config, tmp_path_factory):
    folder = tmp_path_factory.mktemp("judges")
    train_judges(dataset, config, folder, Tracker())
    return folder


@pytest.fixture(scope="session")
def bundle(dataset, tmp_path_factory):
    """The folder of an untrained model."""
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("bundle")
    Bundle(
        ModelConfig(SIZE, 8, 16, mapping_width=16),
        dataset.domains,
        provenance={"preset": "demo", "loss_features": Training.features},
    ).save(folder)
    return folder
