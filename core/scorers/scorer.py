"""A scorer: frames of features, and a classifier whose statistics add up over time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from ..arrays import Float32
from ..speech.steps import Step

Extractor = Callable[[Step], Float32]
"""The (frames, dimensions) of the speech in a step's newer half. There may be no frames.

It is given one turn's steps in order, and may remember them.
"""


class Classifier(Protocol):
    def statistics(self, frames: Float32) -> Float32:
        """A vector that, added over steps, stands for all their frames."""

    def evidence(self, statistics: Float32) -> Float32:
        """One uncalibrated log score for each label."""


@dataclass(frozen=True)
class Scorer:
    new_extractor: Callable[[], Extractor]
    classifier: Classifier
