"""One channel cut into 400 ms steps, each with its speech marked."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Float32
from ..audio.pcm import SAMPLE_RATE
from .detector import SpeechDetector

HOP = 3200
WINDOW = 2 * HOP
HOP_SECONDS = HOP / SAMPLE_RATE

SPEECH_STARTS, SPEECH_ENDS = 0.0, -0.62  # Silero's own thresholds, as log odds
IDLE_LINE = 2.5e-4  # A-law has no zero: its silence is 8 / 32768
# The detector misses faint speech, so it hears the audio levelled by a slowly falling peak.
DETECTOR_PEAK, MAX_BOOST, PEAK_DECAY = 0.25, 10.0, 0.98

_NO_SPEECH = np.zeros(1, bool)


@dataclass(frozen=True, slots=True)
class Step:
    """`samples` is the latest 800 ms; `speech` divides its newer half into equal parts."""

    samples: Float32
    speech: Bools
    speech_seconds: float

    def speech_mask(self, count: int) -> Bools:
        """Of `count` frames that span the newer half evenly, which lie in speech."""
        return self.speech[np.arange(count) * len(self.speech) // count]

    def keep_speech(self, frames: Float32) -> Float32:
        return frames[self.speech_mask(len(frames))]


class StepMaker:
    """Takes one channel's audio, `HOP` samples at a time."""

    def __init__(self) -> None:
        self._previous = np.zeros(HOP, np.float32)
        self._detector: SpeechDetector | None = None
        self._speaking = False
        self._peak = 0.0

    def step(self, hop: Float32) -> Step:
        samples = np.concatenate((self._previous, hop))
        self._previous = samples[HOP:]
        speech = self._mark_speech(hop)
        return Step(samples, speech, HOP_SECONDS * int(np.count_nonzero(speech)) / len(speech))

    def _mark_speech(self, hop: Float32) -> Bools:
        peak = float(np.abs(hop).max())
        if peak <= IDLE_LINE:
            self._detector, self._speaking = None, False
            return _NO_SPEECH
        self._detector = self._detector or SpeechDetector()
        self._peak = max(peak, self._peak * PEAK_DECAY)
        levelled = hop * min(MAX_BOOST, DETECTOR_PEAK / self._peak)
        marks = []
        for log_odds in self._detector.log_odds(levelled).tolist():
            self._speaking = log_odds >= (SPEECH_ENDS if self._speaking else SPEECH_STARTS)
            marks.append(self._speaking)
        return np.array(marks)


def all_steps(samples: Float32) -> Iterator[Step]:
    """The steps of a mono 8 kHz recording, as a stream would cut them."""
    return map(StepMaker().step, np.pad(samples, (0, -len(samples) % HOP)).reshape(-1, HOP))


def speech_steps(samples: Float32) -> list[Step]:
    return [step for step in all_steps(samples) if step.speech_seconds]
