"""GMM supervectors (Trabelsi §II.B)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Float32


@dataclass(frozen=True)
class BackgroundModel:
    """A universal background model: a diagonal GMM whose means adapt to an utterance by MAP.

    A non-zero `occupancy` adds to the supervector how the components' weights move, times that.
    If `standardised`, each mean's move is measured against its own uncertainty, so that sounds
    which the utterance barely holds count for less. Otherwise the metric is the KL kernel's.
    """

    weights: Float32
    means: Float32
    variances: Float32
    relevance: Float32
    occupancy: Float32
    standardised: Float32

    def statistics(self, frames: Float32) -> Float32:
        """Each component's share of the frames, then its weighted sum of them. These add up."""
        terms = np.concatenate((np.ones((len(frames), 1), np.float32), frames, frames**2), axis=1)
        shares = terms @ self._log_density
        shares -= shares.max(axis=1, keepdims=True)
        np.exp(np.maximum(shares, -30, out=shares), out=shares)  # denormal numbers are slow
        shares /= shares.sum(axis=1, keepdims=True)
        sums: Float32 = shares.T @ terms[:, : 1 + frames.shape[1]]
        return sums.ravel()

    def supervector(self, statistics: Float32) -> Float32:
        """How far MAP moves each mean, scaled to unit length."""
        table = statistics.reshape(len(self.weights), -1)
        counts, sums = table[:, :1], table[:, 1:]
        certainty = counts + self.relevance
        scales = np.sqrt(certainty if self.standardised else self.weights[:, None]) / certainty
        shifts = ((sums - counts * self.means) * scales / self._deviations).ravel()
        unit: Float32 = shifts / (np.sqrt(shifts @ shifts) + np.float32(1e-12))
        if not self.occupancy:
            return unit
        moves = np.sqrt(counts[:, 0] / (counts.sum() + np.float32(1e-12))) - np.sqrt(self.weights)
        return np.concatenate((unit, self.occupancy * moves))

    @cached_property
    def _deviations(self) -> Float32:
        return np.sqrt(self.variances)

    @cached_property
    def _log_density(self) -> Float32:
        """Maps (1, x, x²) to each component's weighted log density, less a shared constant."""
        spread = (np.log(self.variances) + self.means**2 / self.variances).sum(axis=1)
        constant = np.log(self.weights) - spread / 2
        return np.vstack((constant, (self.means / self.variances).T, -0.5 / self.variances.T))
