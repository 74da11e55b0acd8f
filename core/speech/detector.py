"""Silero VAD, frame by frame, with a correction for shouts and sneezes."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from onnxruntime import InferenceSession

from ..arrays import Float32
from ..runtime import open_session

FRAME = 256
CONTEXT = 32
_FRAMING = np.arange(16)[:, None] * FRAME + np.arange(CONTEXT + FRAME)


@dataclass(frozen=True)
class Correction:
    """Silero alone takes some shouts for noise, and some sneezes for speech.

    This small network reads Silero's state and adds to its log odds.
    """

    weights: Float32
    biases: Float32
    output: Float32

    def __call__(self, log_odds: Float32, states: Float32) -> Float32:
        change: Float32 = np.maximum(states @ self.weights + self.biases, 0) @ self.output
        return log_odds + change


@cache
def silero() -> InferenceSession:
    return open_session(files(__package__).joinpath("silero.onnx").read_bytes())


@cache
def correction() -> Correction:
    with files(__package__).joinpath("correction.npz").open("rb") as file:
        return Correction(**np.load(file))


class SpeechDetector:
    """The log odds of speech in each 32 ms frame of one channel."""

    def __init__(self) -> None:
        self._unread = np.zeros(CONTEXT, np.float32)
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)

    def log_odds(self, samples: Float32) -> Float32:
        """Takes the next 32 to 500 ms; a frame left incomplete waits for the next call."""
        samples = np.concatenate((self._unread, samples))
        count = (len(samples) - CONTEXT) // FRAME
        self._unread = samples[count * FRAME :].copy()
        inputs = {"frames": samples[_FRAMING[:count]], "hidden": self._hidden, "cell": self._cell}
        log_odds, states, self._hidden, self._cell = silero().run(None, inputs)
        return correction()(log_odds, states)
