"""Where, and in what precision, the networks run."""

import ctypes
import platform
from dataclasses import dataclass

import torch
from torch import nn

from facialgan.errors import InputError

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from malloc.h


@dataclass(frozen=True)
class Compute:
    device: torch.device
    precision: str  # "bf16" or "fp32"; weights, losses and optimisers are fp32 in both

    @classmethod
    def choose(cls, precision: str = "auto", device: str | torch.device | None = None) -> "Compute":
        """By default a GPU if there is one, and bf16 where the hardware computes in it: emulated, it is slower."""
        device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        if precision == "auto":
            precision = "bf16" if _has_bf16(device) else "fp32"
        if precision not in ("bf16", "fp32"):
            raise InputError(f"The precision is {precision!r}; it must be auto, bf16 or fp32.")
        return cls(device, precision)

    def place[Network: nn.Module](self, network: Network) -> Network:
        return network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def prepare_for_training(self) -> None:
        """Process-wide settings for work that repeats the same shapes for a long time."""
        if self.device.type == "cuda":
            torch.backends.cudnn.benchmark = True
        elif platform.libc_ver()[0] == "glibc":
            # Keep freed memory. Otherwise each large tensor is mapped afresh and faulted in, page by page.
            libc = ctypes.CDLL(None)
            libc.mallopt(M_MMAP_MAX, 0)
            libc.mallopt(M_TRIM_THRESHOLD, -1)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16")


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
