"""Silero VAD, frame by frame."""

from functools import cache
from importlib.resources import files

import numpy as np
from onnxruntime import InferenceSession

from ..arrays import Float32
from ..runtime import open_session

FRAME = 256
CONTEXT = 32
_FRAMING = np.arange(16)[:, None] * FRAME + np.arange(CONTEXT + FRAME)


@cache
def silero() -> InferenceSession:
    return open_session(files(__package__).joinpath("silero.onnx").read_bytes())


class SpeechDetector:
    """The probability of speech in each 32 ms frame of one channel."""

    def __init__(self) -> None:
        self._unread = np.zeros(CONTEXT, np.float32)
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)

    def probabilities(self, samples: Float32) -> Float32:
        """Takes the next 32 to 500 ms; a frame left incomplete waits for the next call."""
        samples = np.concatenate((self._unread, samples))
        count = (len(samples) - CONTEXT) // FRAME
        self._unread = samples[count * FRAME :].copy()
        inputs = {"frames": samples[_FRAMING[:count]], "hidden": self._hidden, "cell": self._cell}
        probabilities: Float32
        probabilities, self._hidden, self._cell = silero().run(None, inputs)
        return probabilities
