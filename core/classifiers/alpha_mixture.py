"""Scoring with α-integrated Gaussian mixtures (Vieira §3.1), from plain arrays."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Float32, Float64

_BLOCK = 512  # frames at a time, so that the work stays in cache


class AlphaMixture:
    """Diagonal mixtures, one for each class, scored together.

    `weights` is (classes, components); `means` and `variances` are (classes, components, dims).
    α = -1 is the ordinary mixture, and lower values favour the nearest component.
    """

    def __init__(
        self, weights: ArrayLike, means: ArrayLike, variances: ArrayLike, alpha: float
    ) -> None:
        mean, variance = np.asarray(means, np.float64), np.asarray(variances, np.float64)
        self._power = (1 - alpha) / 2
        self._classes, self._components, _ = mean.shape
        log_scale = -0.5 * (np.log(2 * np.pi * variance) + mean**2 / variance).sum(axis=-1)
        terms = self._power * np.dstack([log_scale, mean / variance, -0.5 / variance])
        terms[..., 0] += np.log(np.maximum(np.asarray(weights, np.float64), 1e-300))
        self._terms = terms.reshape(-1, terms.shape[-1])

    def log_likelihood(self, frames: ArrayLike) -> Float64:
        """Equation 8 without its constant C: (frames, dims) -> (frames, classes)."""
        rows = np.asarray(frames)
        result = np.empty((len(rows), self._classes))
        for start in range(0, len(rows), _BLOCK):
            block = slice(start, start + _BLOCK)
            result[block] = self.expect(moments(rows[block]))[0].T
        return result

    def expect(self, frame_moments: Float64) -> tuple[Float64, Float32]:
        """Log-likelihoods (classes, frames) and responsibilities (classes, components, frames)."""
        joint = (self._terms @ frame_moments.T).reshape(self._classes, self._components, -1)
        peak = joint.max(axis=1, keepdims=True)
        joint -= peak
        # The floor avoids subnormal numbers, which are slow.
        shares = np.maximum(joint, -60, out=joint).astype(np.float32)
        total = np.exp(shares, out=shares).sum(axis=1, keepdims=True)
        shares /= total
        return (peak + np.log(total))[:, 0] / self._power, shares


def moments(frames: ArrayLike) -> Float64:
    """Rows of (1, x, x²), in which a diagonal Gaussian's log density is linear."""
    rows = np.asarray(frames, np.float64)
    return np.hstack([np.ones((len(rows), 1)), rows, rows**2])
