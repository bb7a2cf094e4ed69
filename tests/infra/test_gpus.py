import os

import pytest
import torch

from facialgan.errors import InputError
from infra.gpus import check_gpus


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Its `nvidia-smi` gives this answer, and its torch is built for this CUDA."""

    def make(answer, cuda, starts=True):
        (program := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{answer}'\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: starts)

    return make


@pytest.mark.parametrize(
    ("answer", "cuda", "message"),
    [
        ("NVIDIA A100-SXM4-80GB, 550.54.15, 8.0", "13.0", "needs NVIDIA driver 580, and this machine has 550.*cu126"),
        ("Tesla V100-SXM2-32GB, 580.65.06, 7.0", "13.0", "no kernels for the Tesla V100.*cu126"),
        ("NVIDIA B200, 570.86.10, 10.0", "13.0", "Upgrade the driver"),
        ("NVIDIA H100 80GB HBM3, 580.65.06, 9.0", None, "built for CPUs"),
        ("NVIDIA H100 80GB HBM3, 580.65.06, 9.0", "13.0", "cannot start CUDA on the NVIDIA H100"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_named_with_the_remedy(machine, monkeypatch, answer, cuda, message):
    machine(answer, cuda, starts=False)
    with pytest.raises(InputError, match=message):
        check_gpus()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert check_gpus() is None


def test_the_older_build_is_accepted_for_a_v100(machine):
    machine("Tesla V100-SXM2-32GB, 550.54.15, 7.0", "12.6")
    assert check_gpus() is None
