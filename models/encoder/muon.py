"""Muon: momentum whose step moves a weight matrix equally in every direction.

Adam's steps pile onto a few directions, and undo Whisper's training at any useful rate. PyTorch's
own Muon computes in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9
STEP_SIZE = 0.2  # the usual size of Adam's step for a weight, so that one rate suits both


class Muon(torch.optim.Optimizer):  # type: ignore[misc]
    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    def step(self) -> None:
        for group in self.param_groups:
            for matrix in group["params"]:
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - MOMENTUM)
                direction = _orthogonalise(matrix.grad.lerp(momentum, MOMENTUM))
                matrix.data -= group["lr"] * STEP_SIZE * max(matrix.shape) ** 0.5 * direction


def _orthogonalise(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    powers, axes = torch.linalg.eigh(matrix @ matrix.T)
    scales = (powers.clamp(min=0) + 1e-5 * powers[-1] + 1e-30).rsqrt()
    return (axes * scales) @ axes.T @ matrix
