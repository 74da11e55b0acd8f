"""Vieira's α-GMM, HMM and SVM (§3, §4), on (spans, frames, dimensions)."""

import numpy as np
from hmmlearn.hmm import GaussianHMM
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from timbrel.core.arrays import Float32
from timbrel.core.classifiers.alpha_gmm import AlphaGMM

from .speech import Names

ALPHAS = (-1, -2, -4, -6, -8)
_STATES = 5
_SVM_GRID = {"C": [0.1, 1, 10], "gamma": [0.001, 0.01, 0.1, 1]}


def standardized(train: Float32, test: Float32) -> tuple[Float32, Float32]:
    scaler = StandardScaler().fit(_frames(train))
    scaled = [scaler.transform(_frames(part)).reshape(part.shape) for part in (train, test)]
    return scaled[0], scaled[1]


def _frames(features: Float32) -> Float32:
    return features.reshape(-1, features.shape[-1])


def alpha_gmm(
    train: Float32,
    labels: Names,
    test: Float32,
    alpha: float = -4,
    adapted: bool = True,
    components: int = 32,
    min_variance: float = 1e-3,
) -> Names:
    """Without `adapted`, training is plain EM and α applies in scoring alone."""
    names, scores = np.unique(labels), []
    for name in names:
        model = AlphaGMM(
            components, alpha=alpha if adapted else -1, min_variance=min_variance, random_state=0
        )
        model.fit(_frames(train[labels == name])).set_params(alpha=alpha)
        scores.append(model.score_samples(_frames(test)).reshape(len(test), -1).sum(axis=1))
    return np.asarray(names[np.argmax(scores, axis=0)])


def hmm(train: Float32, labels: Names, test: Float32) -> Names:
    """Five states from left to right, one Gaussian each, started from equal parts of each span."""
    train, test = standardized(train, test)
    names, scores = np.unique(labels), []
    for name in names:
        spans = train[labels == name]
        parts = np.array_split(spans, _STATES, axis=1)
        model = GaussianHMM(_STATES, n_iter=10, tol=1, params="tmc", init_params="")
        model.startprob_ = np.eye(_STATES)[0]
        model.transmat_ = 0.9 * np.eye(_STATES) + 0.1 * np.eye(_STATES, k=1)
        model.transmat_[-1, -1] = 1
        model.means_ = np.array([part.mean(axis=(0, 1)) for part in parts])
        model.covars_ = np.array([part.var(axis=(0, 1)) + 1e-3 for part in parts])
        model.fit(_frames(spans), [spans.shape[1]] * len(spans))
        scores.append([model.score(span) for span in test])
    return np.asarray(names[np.argmax(scores, axis=0)])


def svm(train: Float32, labels: Names, test: Float32) -> Names:
    """An RBF machine on mean vectors, with C and γ chosen within the training data."""
    train, test = standardized(train.mean(axis=1), test.mean(axis=1))
    search = GridSearchCV(SVC(class_weight="balanced"), _SVM_GRID, scoring="recall_macro", cv=3)
    return np.asarray(search.fit(train, labels).predict(test))
