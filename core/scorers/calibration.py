"""Fusing the scorers' evidence into probabilities."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Float32, Float64

HALF_TRUST_SECONDS = 1.0


def length_mix(speech_seconds: float) -> Float64:
    """How much of the weights for brief speech, and of those for long speech, applies."""
    long = speech_seconds / (speech_seconds + HALF_TRUST_SECONDS)
    return np.array([1 - long, long])


@dataclass(frozen=True)
class Calibration:
    """`weights` is (2, scorers): for very brief and for very long speech.

    With `bias`, they give probabilities for equally common labels; `prior` is the mix expected.
    """

    weights: Float32
    bias: Float32
    prior: Float32

    def probabilities(self, evidence: Float32, speech_seconds: float) -> Float64:
        """`evidence` is (scorers, labels)."""
        logits = length_mix(speech_seconds) @ self.weights @ evidence + self.bias
        odds: Float64 = np.exp(logits - logits.max()) * self.prior
        odds /= odds.sum()
        return odds
