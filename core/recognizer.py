"""The public face of a model: streams, and whole recordings fed through one."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .alerts import DEFAULT_RULES, Rule
from .audio.files import Recording, Source, open_recording
from .audio.pcm import SAMPLE_RATE, check_format, to_float
from .errors import AudioError, FormatError, LimitError
from .events import Analysis, Event
from .model import Model
from .speech.detector import SpeechDetector
from .speech.steps import HOP, HOP_SECONDS, WINDOW, Step
from .stream import Stream

Progress = Callable[[float, float | None], object]


class Recognizer:
    """Holds no state of its own, so any number of threads and streams can share it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.name = model.name
        self.labels = model.space.labels

    def stream(
        self,
        sample_rate: int = SAMPLE_RATE,
        encoding: str = "s16le",
        channels: int = 1,
        *,
        channel_ids: Sequence[int | None] | None = None,
        rules: Sequence[Rule] = DEFAULT_RULES,
    ) -> Stream:
        """A stream of interleaved audio.

        `channel_ids` gives each channel the number that its events carry, or None to leave it
        unscored.
        """
        check_format(sample_rate, encoding, channels)
        if channel_ids is not None and len(channel_ids) != channels:
            raise FormatError(f"{len(channel_ids)} channel ids were given for {channels} channels")
        return Stream(self.model, sample_rate, encoding, channel_ids or range(channels), rules)

    def analyze(
        self,
        source: Source | NDArray[Any],
        sample_rate: int | None = None,
        *,
        rules: Sequence[Rule] = DEFAULT_RULES,
        max_seconds: float | None = None,
        progress: Progress | None = None,
    ) -> Analysis:
        """Analyses a path, a binary file, or an array of (samples,) or (samples, channels).

        An array needs its `sample_rate`. `progress` is called about once a second of audio, with
        the seconds done and the total, if that is known.
        """
        events: list[Event] = []
        with (
            nullcontext(_array_recording(source, sample_rate))
            if isinstance(source, np.ndarray)
            else open_recording(source)
        ) as recording:
            stream = self.stream(recording.sample_rate, "f32le", recording.channels, rules=rules)
            for block in recording.blocks:
                events += stream.feed(block)
                if max_seconds and max(stream.seconds, recording.seconds or 0) > max_seconds:
                    raise LimitError(f"the audio is longer than the limit of {max_seconds:g} s")
                if progress:
                    progress(stream.seconds, recording.seconds)
        *rest, summary = stream.close()
        assert summary["type"] == "summary"
        events += rest
        return {
            "source": os.fspath(source) if isinstance(source, str | os.PathLike) else None,
            "duration": summary["duration"],
            "model": summary["model"],
            "channels": summary["channels"],
            "windows": [event for event in events if event["type"] == "window"],
            "turns": [event for event in events if event["type"] == "turn"],
            "alerts": [event for event in events if event["type"] == "alert"],
        }

    def warm_up(self) -> None:
        """Compiles the kernels and runs every scorer once, so that the first call does not wait."""
        hum = np.sin(np.arange(WINDOW, dtype=np.float32) / 8)
        SpeechDetector().log_odds(hum[:HOP])
        self.model.probabilities(self.model.listener()(Step(hum, np.ones(1, bool), HOP_SECONDS)))


def _array_recording(samples: NDArray[Any], sample_rate: int | None) -> Recording:
    if sample_rate is None:
        raise FormatError("an array needs its sample_rate")
    if samples.ndim not in (1, 2):
        raise FormatError(f"expected an array of (samples, channels), not {samples.shape}")
    if not samples.size:
        raise AudioError("the array holds no samples")
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    check_format(sample_rate, "f32le", channels)
    starts = range(0, len(samples), sample_rate)
    blocks = (to_float(samples[start : start + sample_rate]) for start in starts)
    return Recording(sample_rate, channels, len(samples) / sample_rate, blocks)
