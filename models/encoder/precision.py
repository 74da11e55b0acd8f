"""Products of 16 bits where the CPU has them, which makes training several times faster."""

import torch


def fast_products() -> torch.autocast:
    """Other CPUs would emulate them, slowly, and so keep 32 bits."""
    return torch.autocast("cpu", enabled=torch.cpu.get_capabilities().get("avx512_bf16", False))
