"""Splits, and scores with their intervals."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import LeaveOneGroupOut, StratifiedKFold

from timbrel.core.arrays import Float32, Float64, Ints

from .speech import Names, Speech, first_of_each

Fold = tuple[Ints, Ints]
Classifier = Callable[[Float32, Names, Float32], Names]
"""Training features, their labels and test features -> predictions."""

_RESAMPLES = 2000


def unseen_speakers(speech: Speech) -> list[Fold]:
    return list(LeaveOneGroupOut().split(speech.speakers, groups=speech.speakers))


def shared_speakers(speech: Speech, folds: int) -> list[Fold]:
    splitter = StratifiedKFold(folds, shuffle=True, random_state=0)
    return list(splitter.split(speech.emotions, speech.emotions))


def limited(folds: Iterable[Fold], spans: Speech, seconds: float, seed: int = 0) -> Iterator[Fold]:
    """The same folds, trained on a random `seconds` of each emotion."""
    random = np.random.default_rng(seed)
    for train, test in folds:
        yield first_of_each(spans.emotions, random.permutation(train), seconds), test


@dataclass(frozen=True)
class Result:
    """One prediction for each test. Scores are in percent."""

    truth: Names
    predicted: Names
    speakers: Names

    def confusion(self, labels: Iterable[str]) -> NDArray[Any]:
        """Counts, with a row for each true label."""
        names = np.array(list(labels))[:, None]
        return np.asarray((self.truth == names).astype(int) @ (self.predicted == names).T)

    def of(self, label: str) -> "Result":
        own = self.truth == label
        return Result(self.truth[own], self.predicted[own], self.speakers[own])

    def score(self, balanced: bool = True) -> float:
        """Unweighted average recall, or plain accuracy."""
        return float(self._score(np.ones((1, len(np.unique(self.speakers)))), balanced)[0])

    def interval(self, balanced: bool = True) -> tuple[float, float]:
        """95%, from resampling whole speakers: one speaker's tests are not independent."""
        count = len(np.unique(self.speakers))
        draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES)
        low, high = np.percentile(self._score(draws.astype(float), balanced), [2.5, 97.5])
        return float(low), float(high)

    def text(self, balanced: bool = True) -> str:
        low, high = self.interval(balanced)
        return f"{self.score(balanced):.1f} ({low:.0f}–{high:.0f})"

    def _score(self, speaker_weights: Float64, balanced: bool) -> Float64:
        by_speaker = (self.speakers == np.unique(self.speakers)[:, None]).astype(float)
        by_label = self.truth[:, None] == np.unique(self.truth)
        tests = speaker_weights @ (by_speaker @ by_label)
        right = speaker_weights @ (by_speaker * (self.truth == self.predicted) @ by_label)
        if not balanced:
            return np.asarray(100 * right.sum(axis=1) / tests.sum(axis=1))
        return np.asarray(
            100 * (right / np.maximum(tests, 1)).sum(axis=1) / (tests > 0).sum(axis=1)
        )


def evaluate(
    classify: Classifier, features: Float32, speech: Speech, folds: Iterable[Fold]
) -> Result:
    """The folds' test sets together must cover the speech once."""
    predicted = np.empty_like(speech.emotions)
    for train, test in folds:
        predicted[test] = classify(features[train], speech.emotions[train], features[test])
    return Result(speech.emotions, predicted, speech.speakers)
