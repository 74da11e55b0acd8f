"""Fitting softmax models to weighted, soft targets: the linear classifier and the calibration."""

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.special import log_softmax

from ...core.arrays import Float32, Float64
from ...core.scorers.calibration import Calibration, length_mix
from ...core.scorers.classifiers import LinearClassifier

LEAST_GAIN = 0.005  # the share of the held-out loss that a scorer must save to be worth its time


def _cross_entropy(logits: Float64, targets: Float32, weights: Float32) -> tuple[float, Float64]:
    """The weighted sum, and its gradient by the logits."""
    logs = log_softmax(logits, axis=1)
    return -float(weights @ (targets * logs).sum(axis=1)), weights[:, None] * (
        np.exp(logs) - targets
    )


def fit_linear(
    inputs: Float32,
    targets: Float32,
    weights: Float32,
    penalty: float,
    start: LinearClassifier | None,
) -> LinearClassifier:
    """Logistic regression on standardised inputs, held by an L2 `penalty` near `start` or zero."""
    centre, scale = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-4)
    labels, width = targets.shape[1], inputs.shape[1]
    start = start or LinearClassifier(
        np.zeros((labels, width), np.float32), np.zeros(labels, np.float32)
    )
    offsets = inputs @ start.weights.T + start.intercepts
    # Along the inputs' principal axes, each scaled to its curvature, L-BFGS needs few steps.
    standard = (inputs - centre) / scale
    variances, axes = np.linalg.eigh(standard.T @ standard)
    curvature = np.sqrt(0.1 * np.maximum(variances, 0) * weights.mean() + penalty)
    axes = (axes / curvature).astype(np.float32)
    bias_scale = (0.1 * float(weights.sum())) ** -0.5

    def unpack(vector: Float64) -> tuple[Float32, Float64]:
        slopes = axes @ vector[labels:].reshape(width, labels).astype(np.float32)
        return slopes, vector[:labels] * bias_scale

    def objective(vector: Float64) -> tuple[float, Float64]:
        slopes, bias = unpack(vector)
        loss, gradient = _cross_entropy(standard @ slopes + bias + offsets, targets, weights)
        by_slopes = (gradient.T.astype(np.float32) @ standard).T + penalty * slopes
        by_vector = np.concatenate(
            (gradient.sum(axis=0) * bias_scale, (axes.T @ by_slopes).ravel())
        )
        return loss + penalty / 2 * float((slopes**2).sum()), by_vector

    zeros = np.zeros((width + 1) * labels)
    best = minimize(objective, zeros, jac=True, method="L-BFGS-B", options={"ftol": 1e-5})
    slopes, bias = unpack(best.x)
    slopes = slopes.T / scale
    intercepts = (bias - slopes @ centre).astype(np.float32)
    return LinearClassifier(start.weights + slopes, start.intercepts + intercepts)


def fit_calibration(
    evidence: Float32, seconds: Float32, targets: Float32, weights: Float32, prior: Float32
) -> Calibration:
    """From out-of-fold `evidence` of (examples, scorers, labels). No weight is negative.

    A scorer that adds next to nothing gets no weight at all, so that it need not be run.
    """
    _, scorers, labels = evidence.shape
    centred = evidence - evidence.mean(axis=2, keepdims=True)
    scale = centred.std(axis=(0, 2)) + 1e-6
    mix = np.array([length_mix(length) for length in seconds.tolist()])
    terms = np.einsum("em,esl->elms", mix, centred / scale[:, None]).reshape(
        -1, labels, 2 * scorers
    )

    def objective(vector: Float64) -> tuple[float, Float64]:
        logits = terms @ vector[labels:] + vector[:labels]
        loss, gradient = _cross_entropy(logits, targets, weights)
        by_vector = np.concatenate((gradient.sum(axis=0), np.tensordot(gradient, terms)))
        # The unit penalty keeps the weights finite where a few clips separate perfectly.
        return loss + float(vector @ vector) / 2, by_vector + vector

    def fit(used: set[int]) -> OptimizeResult:
        limits = [(0, None if scorer in used else 0) for scorer in range(scorers)]
        bounds = [(None, None)] * labels + limits * 2
        return minimize(
            objective, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds
        )

    used = set(range(scorers))
    best = fit(used)
    while len(used) > 1:
        fewer = {scorer: fit(used - {scorer}) for scorer in used}
        weakest = min(fewer, key=lambda scorer: fewer[scorer].fun)
        if fewer[weakest].fun > best.fun * (1 + LEAST_GAIN):
            break
        used, best = used - {weakest}, fewer[weakest]
    fusion = best.x[labels:].reshape(2, scorers) / scale
    return Calibration(fusion.astype(np.float32), best.x[:labels].astype(np.float32), prior)
