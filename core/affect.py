"""From label probabilities to a category, arousal and valence."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from .arrays import Float64
from .events import Reading

LEVEL_THRESHOLD = 0.3  # about half way from neutral to the labels around it
DIGITS = 4


class Position(TypedDict):
    """Where a label lies on the valence–arousal plane. Both are in [-1, 1]."""

    arousal: float
    valence: float


def arousal_level(arousal: float) -> Literal["low", "high"]:
    return "high" if arousal > LEVEL_THRESHOLD else "low"


def valence_level(valence: float) -> Literal["negative", "neutral", "positive"]:
    if abs(valence) <= LEVEL_THRESHOLD:
        return "neutral"
    return "positive" if valence > 0 else "negative"


class AffectSpace:
    """A model's labels and their positions. Arousal and valence are the expected position."""

    def __init__(self, positions: Mapping[str, Position]) -> None:
        self.labels = tuple(positions)
        self._points = np.array([[p["arousal"], p["valence"]] for p in positions.values()])

    def reading(self, probabilities: Float64) -> Reading:
        scores = probabilities.round(DIGITS).tolist()
        best = int(probabilities.argmax())
        scores[best] = round(scores[best] + 1 - sum(scores), DIGITS)  # still sum to 1
        arousal, valence = ((probabilities @ self._points).round(DIGITS) + 0.0).tolist()  # no -0.0
        emotion = self.labels[scores.index(max(scores))]
        return {
            "emotion": emotion,
            "confidence": max(scores),
            "scores": dict(zip(self.labels, scores, strict=True)),
            "arousal": arousal,
            "valence": valence,
            "arousal_level": arousal_level(arousal),
            "valence_level": valence_level(valence),
        }
