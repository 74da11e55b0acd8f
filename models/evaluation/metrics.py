"""Unweighted average recall, confusion and calibration."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict

BINS = 10
RESAMPLES = 2000


class Trial(NamedTuple):
    """`answer` is None where no speech was found, which counts as wrong."""

    speaker: str
    truth: str
    answer: str | None
    confidence: float = 0.0


class Accuracy(TypedDict):
    """In percent. Rows of `confusion` are true labels, and its columns are answers."""

    uar: float
    interval: tuple[float, float]
    trials: int
    labels: list[str]
    confusion: list[list[int]]


class Reliability(TypedDict):
    """The expected calibration error, and each bin's confidence, accuracy and share of trials."""

    error: float
    confidence: list[float]
    accuracy: list[float]
    share: list[float]


def accuracy(trials: Sequence[Trial]) -> Accuracy:
    """The 95% interval resamples speakers, because one speaker's clips are not independent."""
    labels = sorted({t.truth for t in trials} | {t.answer for t in trials if t.answer})
    _, speaker = np.unique([trial.speaker for trial in trials], return_inverse=True)
    _, truth = np.unique([trial.truth for trial in trials], return_inverse=True)
    speakers = speaker.max() + 1
    asked, right = np.zeros((2, speakers, truth.max() + 1))
    np.add.at(asked, (speaker, truth), 1)
    np.add.at(right, (speaker, truth), [trial.truth == trial.answer for trial in trials])

    draws = np.random.default_rng(0).multinomial(speakers, [1 / speakers] * speakers, RESAMPLES)
    with np.errstate(invalid="ignore"):  # a draw may lack a label
        resampled = 100 * np.nanmean((draws @ right) / (draws @ asked), axis=1)
    low, high = np.percentile(resampled, [2.5, 97.5]).round(1).tolist()
    pairs = Counter((trial.truth, trial.answer) for trial in trials)
    return {
        "uar": round(100 * float(np.mean(right.sum(axis=0) / asked.sum(axis=0))), 1),
        "interval": (low, high),
        "trials": len(trials),
        "labels": labels,
        "confusion": [[pairs[row, column] for column in labels] for row in labels],
    }


def reliability(trials: Sequence[Trial], prior: Mapping[str, float]) -> Reliability:
    """With trials weighted so that the labels are as common as `prior` says."""
    answered = [trial for trial in trials if trial.answer]
    counts = Counter(trial.truth for trial in answered)
    weights = np.array([prior[trial.truth] / counts[trial.truth] for trial in answered])
    confidence = np.array([trial.confidence for trial in answered])
    right = np.array([trial.truth == trial.answer for trial in answered])
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    mass, claimed, earned = (np.bincount(bins, weights * x) for x in (1, confidence, right))
    filled = mass > 0
    return {
        "error": round(float(np.abs(claimed - earned).sum() / mass.sum()), 3),
        "confidence": (claimed[filled] / mass[filled]).round(3).tolist(),
        "accuracy": (earned[filled] / mass[filled]).round(3).tolist(),
        "share": (mass[filled] / mass.sum()).round(3).tolist(),
    }
