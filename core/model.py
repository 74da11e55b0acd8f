"""A trained model: what it takes from speech, and what it makes of it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .affect import AffectSpace
from .arrays import Float32, Float64
from .scorers.calibration import Calibration
from .scorers.scorer import Scorer
from .speech.steps import Step

# Models learn from utterances of a few seconds. More speech is weighed as if it were this long.
LONGEST_SECONDS = 3.0


@dataclass(frozen=True, slots=True)
class Heard:
    """Each scorer's statistics over some speech."""

    statistics: tuple[Float32, ...]
    seconds: float

    def __add__(self, other: "Heard") -> "Heard":
        pairs = zip(self.statistics, other.statistics, strict=True)
        return Heard(tuple(a + b for a, b in pairs), self.seconds + other.seconds)

    def __mul__(self, weight: float) -> "Heard":
        scaled = tuple(np.float32(weight) * part for part in self.statistics)
        return Heard(scaled, weight * self.seconds)

    def capped(self) -> "Heard":
        return self * (LONGEST_SECONDS / self.seconds) if self.seconds > LONGEST_SECONDS else self


Listener = Callable[[Step], Heard]
"""Hears the steps of one turn, in order."""


@dataclass(frozen=True)
class Model:
    name: str
    space: AffectSpace
    scorers: tuple[Scorer, ...]
    calibration: Calibration

    def listener(self) -> Listener:
        parts = [(scorer.classifier, scorer.new_extractor()) for scorer in self.scorers]

        def hear(step: Step) -> Heard:
            statistics = (classifier.statistics(extract(step)) for classifier, extract in parts)
            return Heard(tuple(statistics), step.speech_seconds)

        return hear

    def probabilities(self, heard: Heard) -> Float64:
        heard = heard.capped()
        pairs = zip(self.scorers, heard.statistics, strict=True)
        evidence = np.array([scorer.classifier.evidence(part) for scorer, part in pairs])
        return self.calibration.probabilities(evidence, heard.seconds)
