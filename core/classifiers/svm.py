"""A one-against-one SVM served from plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from ..arrays import Float32


@dataclass(frozen=True)
class PairwiseSvm:
    """One row of `weights` and one intercept for each pair of classes: (0, 1), (0, 2), ...

    A linear machine has no `support` vectors, and its weights apply to the input. An RBF machine's
    weights apply to the input's kernel with each support vector.
    """

    weights: Float32
    intercepts: Float32
    support: Float32
    gamma: Float32
    sharpness: Float32

    def decisions(self, inputs: Float32) -> Float32:
        """For one input or a row of them: each pair's margin, positive for its first class."""
        if len(self.support):
            own_norms = (inputs * inputs).sum(axis=-1, keepdims=True)
            distances = own_norms + self._support_norms - 2 * inputs @ self.support.T
            inputs = np.exp(-self.gamma * distances)
        return inputs @ self.weights.T + self.intercepts

    def evidence(self, inputs: Float32) -> Float32:
        """Each class's narrowest margin over its rivals: a minimum, as soft as `sharpness` is low.

        This is pairwise coupling, with margins taken as log odds. A softmax of these, scaled on
        held-out data, gives the probabilities.
        """
        pairs, signs = self._contests
        margins = self.decisions(inputs)[..., pairs] * signs
        odds_against = np.expm1(-self.sharpness * margins).mean(axis=-1)
        evidence: Float32 = -np.log1p(odds_against) / self.sharpness * (1 - 1 / len(pairs))
        return evidence

    @cached_property
    def _support_norms(self) -> Float32:
        norms: Float32 = (self.support * self.support).sum(axis=1)
        return norms

    @cached_property
    def _contests(self) -> tuple[NDArray[np.intp], Float32]:
        """(classes, rivals): which pair each contest is, and the sign that a win has there."""
        classes = isqrt(2 * len(self.intercepts)) + 1
        sides = np.array([a - b for a, b in combinations(np.eye(classes, dtype=np.float32), 2)]).T
        pairs = sides.nonzero()[1].reshape(classes, -1)
        return pairs, np.take_along_axis(sides, pairs, axis=1)
