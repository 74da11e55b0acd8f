"""A one-against-one SVM served from plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import isqrt

import numpy as np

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

    def decisions(self, inputs: Float32) -> Float32:
        """For one input or a row of them: each pair's margin, positive for its first class."""
        if len(self.support):
            own_norms = (inputs * inputs).sum(axis=-1, keepdims=True)
            distances = own_norms + self._support_norms - 2 * inputs @ self.support.T
            inputs = np.exp(-self.gamma * distances)
        return inputs @ self.weights.T + self.intercepts

    def evidence(self, inputs: Float32) -> Float32:
        """The class scores whose differences best fit the margins, by least squares.

        A softmax of these, scaled on held-out data, gives the probabilities: Platt's method for
        many classes.
        """
        return self.decisions(inputs) @ self._coupling

    @cached_property
    def _support_norms(self) -> Float32:
        norms: Float32 = (self.support * self.support).sum(axis=1)
        return norms

    @cached_property
    def _coupling(self) -> Float32:
        classes = isqrt(2 * len(self.intercepts)) + 1
        pairs = combinations(np.eye(classes, dtype=np.float32) / classes, 2)
        return np.array([first - second for first, second in pairs])
