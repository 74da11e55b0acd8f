"""Some takes as tensors, with all their steps in one row."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...core.arrays import Float32
from ...core.features.log_mel import BANDS
from ...core.scorers.extractors import encoder_input
from ...core.speech.steps import Step
from ..training.takes import Take
from .network import STEP_TOKENS, WhisperTrunk
from .precision import fast_products

LEAST_STEP_SECONDS = 0.12  # a step with less speech costs as much as any other, and teaches little


class Batch:
    """`kept` picks from the takes' steps. `owners` is (steps, takes), with a 1 in each row."""

    def __init__(self, takes: Sequence[Take[Step]], rng: np.random.Generator) -> None:
        self.takes = takes
        self.kept = np.concatenate(
            [np.array(t.seconds) >= min(LEAST_STEP_SECONDS, max(t.seconds)) for t in takes]
        )
        steps = list(compress((step for take in takes for step in take.steps), self.kept))
        owner_of = np.repeat(range(len(takes)), [len(take.steps) for take in takes])[self.kept]
        self.owners = functional.one_hot(torch.from_numpy(owner_of)).float()
        self.speech = torch.from_numpy(np.stack([step.speech_mask(STEP_TOKENS) for step in steps]))
        self.counts = self.speech.sum(1).clamp(min=1).float()
        self._follows = torch.from_numpy(np.diff(owner_of, prepend=-1) == 0)[:, None, None]
        self._frames = np.stack([_mask_bands(encoder_input(step), rng) for step in steps])

    def heard_by(self, trunk: WhisperTrunk) -> Tensor:
        frames = torch.from_numpy(self._frames)
        # The fused kernel of attention is slower for so few tokens.
        with fast_products(), sdpa_kernel(SDPBackend.MATH):
            return trunk.steps(frames, lambda inputs: inputs.roll(1, 0) * self._follows).float()

    def means(self, tokens: Tensor) -> Tensor:
        """A row for the speech of each take, and then one for that of each step."""
        sums = (tokens * self.speech[..., None]).sum(1)
        counts = self.counts[:, None]
        return torch.cat([self.owners.T @ sums / (self.owners.T @ counts), sums / counts])


def _mask_bands(frames: Float32, rng: np.random.Generator) -> Float32:
    """SpecAugment, along frequency."""
    if rng.random() < 0.5:
        low = rng.integers(BANDS - 6)
        frames[:, low : low + rng.integers(8)] = frames.mean()
    return frames
