"""Whether the installed torch can use this machine's GPUs. It asks the driver, so it makes no CUDA context."""

import os
import shutil
import subprocess

import torch

from facialgan.errors import InputError

QUERY = ("--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader")
NEEDS = {"12": (525, 5.0), "13": (580, 7.5)}  # for a build's CUDA: the oldest driver, and compute capability
BLACKWELL = 10.0
ON_THE_CPU = "To use the CPU instead, set CUDA_VISIBLE_DEVICES to nothing."


def check_gpus() -> None:
    """Refuse a machine whose GPUs would be passed over in silence, or would fail at their first kernel."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not (program := shutil.which("nvidia-smi")):
        return
    answer = subprocess.run([program, *QUERY], capture_output=True, text=True)
    gpus = [line.rsplit(", ", 2) for line in answer.stdout.splitlines()] if answer.returncode == 0 else []
    for name, driver, capability in gpus:
        if fault := _fault(name, int(driver.partition(".")[0]), float(capability)):
            raise InputError(f"torch {torch.__version__} {fault} {ON_THE_CPU}")
    if gpus and not torch.cuda.is_available():
        raise InputError(f"torch cannot start CUDA on the {gpus[0][0]}, with driver {gpus[0][1]}. {ON_THE_CPU}")


def _fault(name: str, driver: int, capability: float) -> str | None:
    build = "cu130" if capability >= BLACKWELL else "cu126"
    install = f"Install its {build} build: uv pip install --reinstall --torch-backend={build} torch torchvision"
    if torch.version.cuda is None:
        return f"is built for CPUs, and cannot use the {name}. {install}."
    oldest_driver, oldest_gpu = NEEDS.get(torch.version.cuda.partition(".")[0], (0, 0))
    if capability < oldest_gpu:
        return f"has no kernels for the {name}. {install}."
    if driver < oldest_driver:
        remedy = install if build == "cu126" and driver >= NEEDS["12"][0] else "Upgrade the driver"
        return f"needs NVIDIA driver {oldest_driver}, and this machine has {driver}. {remedy}."
    return None
