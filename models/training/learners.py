"""How each kind of classifier learns.

A learner is given every take once and does the work that needs no labels. `fit` is then called
for each fold, with the takes that the fold may learn from. Only linear layers take soft labels, so
everything else leaves doubtful clips out.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, compress
from typing import Protocol

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from ...core.arrays import Bools, Float32
from ...core.classifiers.alpha_gmm import AlphaGMM
from ...core.classifiers.supervector import BackgroundModel
from ...core.classifiers.svm import PairwiseSvm
from ...core.errors import TimbrelError
from ...core.scorers.classifiers import (
    AlphaGmmClassifier,
    HiddenLayer,
    LinearClassifier,
    PerceptronClassifier,
    StoredClassifier,
    SupervectorClassifier,
)
from ..recipe import (
    AlphaGmmSettings,
    PerceptronSettings,
    ScorerRecipe,
    SoftmaxSettings,
    SupervectorSettings,
)
from .softmax import fit_linear
from .takes import Take, balanced_weights, certainties, soft_targets, soft_weights

# These bound the time and memory that a large corpus takes.
FRAMES_FOR_A_LABEL = 30_000
BACKGROUND_FRAMES = 120_000
PERCEPTRON_FRAMES = 300_000
SVM_EXAMPLES = 16_000  # the kernel matrix grows with the square of this

SVM_SHARPNESS = 2  # the log odds that a margin of 1 stands for

Takes = Sequence[Take[Float32]]


class Learner(Protocol):
    def fit(self, chosen: Bools) -> StoredClassifier: ...


def _sample_frames(takes: Takes, shares: Float32, limit: int, least: int, what: str) -> Float32:
    """At most about `limit` frames, more of them from takes with a larger share."""
    frames = [np.concatenate(take.steps) for take in takes]
    chances = np.repeat(shares, [len(part) for part in frames])
    if len(chances) < least:
        raise TimbrelError(f"{what} needs at least {least} frames of speech and has {len(chances)}")
    kept = np.random.default_rng(0).random(len(chances)) < chances * limit / chances.sum()
    return np.asarray(np.concatenate(frames)[kept])


def _label_frames(takes: Takes, chosen: Bools, label: str, limit: int, least: int) -> Float32:
    """Frames of the chosen takes that surely have that label."""
    sure = certainties([take.clip for take in takes]) == 1
    own = [take for take in compress(takes, chosen & sure) if take.clip.emotion == label]
    shares = balanced_weights([take.clip for take in own])
    return _sample_frames(own, shares, limit, least, repr(label))


class AlphaGmmLearner:
    def __init__(self, settings: AlphaGmmSettings, takes: Takes, labels: Sequence[str]) -> None:
        self._settings, self._takes, self._labels = settings, takes, labels

    def fit(self, chosen: Bools) -> AlphaGmmClassifier:
        components, alpha = self._settings.components, self._settings.alpha
        mixtures = []
        for label in self._labels:
            frames = _label_frames(self._takes, chosen, label, FRAMES_FOR_A_LABEL, 2 * components)
            mixtures.append(AlphaGMM(components, alpha=alpha, random_state=0).fit(frames))
        weights, means, variances = (
            np.array([getattr(mixture, name) for mixture in mixtures], np.float32)
            for name in ("weights_", "means_", "covariances_")
        )
        return AlphaGmmClassifier(weights, means, variances, np.array(alpha, np.float32))


def fit_background(frames: Float32, settings: SupervectorSettings) -> BackgroundModel:
    mixture = GaussianMixture(
        settings.components,
        covariance_type="diag",
        reg_covar=1e-4,
        max_iter=30,
        init_params="k-means++",
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(frames.astype(np.float64))
    parts = (
        mixture.weights_,
        mixture.means_,
        mixture.covariances_,
        settings.relevance,
        settings.occupancy,
        settings.standardised,
    )
    return BackgroundModel(*(np.asarray(part, np.float32) for part in parts))


def kernel_matrix(vectors: Float32, settings: SupervectorSettings) -> Float32:
    products = vectors @ vectors.T
    if settings.kernel == "linear":
        return products
    norms = products.diagonal()
    return np.asarray(np.exp(-settings.gamma * (norms[:, None] + norms - 2 * products)))


def export_svm(machine: SVC, vectors: Float32, settings: SupervectorSettings) -> PairwiseSvm:
    """`machine` was fitted on `vectors`, or on their kernel matrix."""
    support = vectors[machine.support_]
    owner = np.repeat(np.arange(len(machine.classes_)), machine.n_support_)
    dual = machine.dual_coef_
    # libsvm keeps a vector's coefficient against class j in row j, less one past its own class.
    weights = np.array(
        [
            dual[second - 1] * (owner == first) + dual[first] * (owner == second)
            for first, second in combinations(range(len(machine.classes_)), 2)
        ],
        np.float32,
    )
    sign = np.float32(-1 if len(weights) == 1 else 1)  # scikit-learn flips it for two classes
    weights, intercepts = sign * weights, sign * machine.intercept_.astype(np.float32)
    if settings.kernel == "linear":
        weights, support = weights @ support, support[:0]
    gamma, sharpness = (np.array(part, np.float32) for part in (settings.gamma, SVM_SHARPNESS))
    return PairwiseSvm(weights, intercepts, support, gamma, sharpness)


class SupervectorLearner:
    def __init__(
        self,
        settings: SupervectorSettings,
        takes: Takes,
        labels: Sequence[str],
        start: SupervectorClassifier | None,
    ) -> None:
        self._settings = settings
        self._background = start.background if start else self._fit_background(takes)
        sure = np.flatnonzero(certainties([take.clip for take in takes]) == 1)
        self._used = np.sort(np.random.default_rng(0).permutation(sure)[:SVM_EXAMPLES])
        self._clips = [takes[index].clip for index in self._used]
        self._classes = np.array([labels.index(str(clip.emotion)) for clip in self._clips])
        sums = (self._background.statistics(np.concatenate(takes[i].steps)) for i in self._used)
        self._vectors = np.array([self._background.supervector(part) for part in sums])
        self._kernel = kernel_matrix(self._vectors, settings)

    def fit(self, chosen: Bools) -> SupervectorClassifier:
        rows = np.flatnonzero(chosen[self._used])
        weights = balanced_weights([self._clips[row] for row in rows])
        machine = SVC(C=self._settings.cost, kernel="precomputed", tol=1e-2, cache_size=1000)
        machine.fit(self._kernel[rows][:, rows], self._classes[rows], weights)
        svm = export_svm(machine, self._vectors[rows], self._settings)
        return SupervectorClassifier(self._background, svm)

    def _fit_background(self, takes: Takes) -> BackgroundModel:
        components, shares = self._settings.components, np.ones(len(takes), np.float32)
        frames = _sample_frames(takes, shares, BACKGROUND_FRAMES, 2 * components, "the UBM")
        return fit_background(frames, self._settings)


class LinearLearner:
    """Its takes hold each step's statistics, as the frames themselves would fill the memory."""

    def __init__(
        self,
        settings: SoftmaxSettings,
        takes: Takes,
        labels: Sequence[str],
        start: LinearClassifier | None,
    ) -> None:
        self._settings, self._start = settings, start
        self._clips = [take.clip for take in takes]
        self._targets = soft_targets(self._clips, labels, settings)
        # Half of the augmented takes are cut to one window, so that brief speech is learnt too.
        spans = (
            take.steps[take.brief_span()] if take.copy and index % 2 else take.steps
            for index, take in enumerate(takes)
        )
        pool = LinearClassifier.mean_and_spread
        self._inputs = np.array([pool(np.sum(span, axis=0)) for span in spans])
        self._copies = 1 + max(take.copy for take in takes)

    def fit(self, chosen: Bools) -> LinearClassifier:
        weights = soft_weights([self._clips[row] for row in np.flatnonzero(chosen)], self._settings)
        return fit_linear(
            self._inputs[chosen],
            self._targets[chosen],
            weights / np.float32(self._copies),
            self._settings.penalty,
            self._start,
        )


class PerceptronLearner:
    """The hidden layer learns to tell a label from one frame, and so cannot learn sentences."""

    def __init__(
        self,
        settings: PerceptronSettings,
        takes: Takes,
        labels: Sequence[str],
        start: PerceptronClassifier | None,
    ) -> None:
        self._settings, self._takes, self._labels = settings, takes, labels
        self._kept = self._above(start.hidden, start.linear) if start else None

    def fit(self, chosen: Bools) -> PerceptronClassifier:
        hidden, learner = self._kept or self._above(self._fit_hidden(chosen), None)
        return PerceptronClassifier(hidden, learner.fit(chosen))

    def _above(
        self, hidden: HiddenLayer, start: LinearClassifier | None
    ) -> tuple[HiddenLayer, LinearLearner]:
        takes = [replace(t, steps=list(map(hidden.statistics, t.steps))) for t in self._takes]
        return hidden, LinearLearner(self._settings, takes, self._labels, start)

    def _fit_hidden(self, chosen: Bools) -> HiddenLayer:
        limit = PERCEPTRON_FRAMES // len(self._labels)
        frames = [_label_frames(self._takes, chosen, label, limit, 1) for label in self._labels]
        network = MLPClassifier(
            (self._settings.units,),
            batch_size=512,
            learning_rate_init=2e-3,
            max_iter=3,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore"):  # it is meant to stop early
            network.fit(np.concatenate(frames), np.repeat(self._labels, list(map(len, frames))))
        return HiddenLayer(network.coefs_[0], network.intercepts_[0])


def make_learner(
    scorer: ScorerRecipe, takes: Takes, labels: Sequence[str], start: StoredClassifier | None
) -> Learner:
    """`start` is the same scorer's classifier in the model being adapted, set to these labels."""
    settings = scorer.classifier
    if settings.kind == "alpha_gmm":
        return AlphaGmmLearner(settings, takes, labels)
    if settings.kind == "supervector_svm":
        assert start is None or isinstance(start, SupervectorClassifier)
        return SupervectorLearner(settings, takes, labels, start)
    if settings.kind == "perceptron":
        assert start is None or isinstance(start, PerceptronClassifier)
        return PerceptronLearner(settings, takes, labels, start)
    assert start is None or isinstance(start, LinearClassifier)
    return LinearLearner(settings, takes, labels, start)
