"""How far the network is from hearing, on a bad line, what its teachers hear on a clean one."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...core.arrays import Float32
from ...core.speech.steps import Step
from ..manifest import Clip
from ..training.takes import Take
from .batch import Batch
from .teacher import TOKEN_STARTS, Lesson

TAKE_WEIGHT, STEP_WEIGHT, TOKEN_WEIGHT = 1.5, 0.4, 0.25  # single tokens vary far more than means
MEMORY = 0.95  # of the least squares, from one batch to the next
RIDGE = 1e-3
TOKEN_CENTRES = TOKEN_STARTS - 20  # a step's tokens lag it, as none may hear ahead


class Imitation:
    """The teachers' tokens are read linearly from the network's, by least squares.

    A layer learnt by gradient is still far from that best reading when the tuning ends.
    """

    def __init__(self, teachers: Sequence[Mapping[Clip, Lesson]]) -> None:
        self._teachers = teachers
        self._moments = torch.zeros(())

    def knows(self, clip: Clip) -> bool:
        """A line can bring out speech in a clip where the teachers found none."""
        return all(clip in lessons for lessons in self._teachers)

    def loss(self, batch: Batch, tokens: Tensor) -> Tensor:
        if not self._teachers:
            return torch.zeros(())
        taught = torch.from_numpy(np.concatenate(list(map(self._taught, batch.takes)))[batch.kept])
        heard, wanted = (torch.cat([batch.means(t), t[batch.speech]]) for t in (tokens, taught))
        total = batch.counts.sum()
        weights = (
            torch.full((len(batch.takes),), TAKE_WEIGHT / len(batch.takes)),
            STEP_WEIGHT * batch.counts / total,
            torch.full((int(batch.speech.sum()),), TOKEN_WEIGHT / total),
        )
        roots = torch.cat(weights).sqrt()[:, None]
        heard, wanted = roots * functional.pad(heard, (0, 1), value=1), roots * wanted
        return (heard @ self._best_reading(heard.detach(), wanted) - wanted).square().mean(1).sum()

    def _taught(self, take: Take[Step]) -> Float32:
        origins = take.origins(TOKEN_CENTRES)
        return np.concatenate([lessons[take.clip].at(origins) for lessons in self._teachers], 2)

    def _best_reading(self, heard: Tensor, wanted: Tensor) -> Tensor:
        self._moments = MEMORY * self._moments + heard.T @ torch.cat([heard, wanted], dim=1)
        own, cross = self._moments.tensor_split([heard.shape[1]], dim=1)
        ridge = RIDGE * own.diagonal().median() * torch.eye(len(own))
        return torch.cholesky_solve(cross, torch.linalg.cholesky(own + ridge))
