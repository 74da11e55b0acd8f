"""The classifiers that a bundle can hold. Each is a dataclass of arrays, and is stored as such."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Float32
from ..classifiers.alpha_mixture import AlphaMixture
from ..classifiers.supervector import BackgroundModel
from ..classifiers.svm import PairwiseSvm


@dataclass(frozen=True)
class AlphaGmmClassifier:
    """One α-GMM for each label. The evidence is the mean log-likelihood of a frame."""

    weights: Float32
    means: Float32
    variances: Float32
    alpha: Float32

    def statistics(self, frames: Float32) -> Float32:
        likelihoods = self._mixtures.log_likelihood(frames)
        # A frame that fits no label, such as a click, must not outvote the others.
        relative = np.maximum(likelihoods - likelihoods.max(axis=1, keepdims=True), -5)
        return np.concatenate(([len(frames)], relative.sum(axis=0)), dtype=np.float32)

    def evidence(self, statistics: Float32) -> Float32:
        evidence: Float32 = statistics[1:] / (statistics[0] + 1)
        return evidence

    @cached_property
    def _mixtures(self) -> AlphaMixture:
        return AlphaMixture(self.weights, self.means, self.variances, float(self.alpha))


@dataclass(frozen=True)
class SupervectorClassifier:
    background: BackgroundModel
    svm: PairwiseSvm

    def statistics(self, frames: Float32) -> Float32:
        return self.background.statistics(frames)

    def evidence(self, statistics: Float32) -> Float32:
        return self.svm.evidence(self.background.supervector(statistics))


@dataclass(frozen=True)
class LinearClassifier:
    """Linear in the frames' mean and spread."""

    weights: Float32
    intercepts: Float32

    @staticmethod
    def statistics(frames: Float32) -> Float32:
        """The count, the sum and the sum of squares."""
        count = np.array([len(frames)], np.float32)
        return np.concatenate((count, frames.sum(axis=0), (frames * frames).sum(axis=0)))

    @staticmethod
    def mean_and_spread(statistics: Float32) -> Float32:
        mean, mean_square = statistics[1:].reshape(2, -1) / max(statistics[0], np.float32(1e-6))
        return np.concatenate((mean, np.sqrt(np.maximum(mean_square - mean * mean, 1e-4))))

    def evidence(self, statistics: Float32) -> Float32:
        return self.weights @ self.mean_and_spread(statistics) + self.intercepts


@dataclass(frozen=True)
class HiddenLayer:
    weights: Float32
    biases: Float32

    def statistics(self, frames: Float32) -> Float32:
        return LinearClassifier.statistics(np.maximum(frames @ self.weights + self.biases, 0))


@dataclass(frozen=True)
class PerceptronClassifier:
    """Linear in the mean and spread of a hidden layer that hears each frame alone."""

    hidden: HiddenLayer
    linear: LinearClassifier

    def statistics(self, frames: Float32) -> Float32:
        return self.hidden.statistics(frames)

    def evidence(self, statistics: Float32) -> Float32:
        return self.linear.evidence(statistics)


StoredClassifier = (
    AlphaGmmClassifier | SupervectorClassifier | LinearClassifier | PerceptronClassifier
)
CLASSIFIERS: dict[str, type[StoredClassifier]] = {
    "alpha_gmm": AlphaGmmClassifier,
    "supervector_svm": SupervectorClassifier,
    "linear": LinearClassifier,
    "perceptron": PerceptronClassifier,
}
