"""A channel's summary, kept up in memory that does not grow with the call."""

from math import sqrt

import numpy as np

from .affect import DIGITS, AffectSpace
from .arrays import Float64
from .events import ChannelSummary, Moment, Pooled, Quarter, Reading, Turn, Window
from .speech.steps import HOP_SECONDS

MOMENTS = 3
MOMENT_GAP_SECONDS = 5.0  # peaks closer than this are one moment
MIN_HEAT = 0.25
TIME_BINS = 256


def heat(reading: Reading) -> float:
    """How aroused and how negative speech sounds at once, from 0 to 1. Anger is about 0.75."""
    return round(sqrt(max(reading["arousal"], 0) * max(-reading["valence"], 0)), DIGITS) + 0.0


class ChannelTally:
    """Scores are summed with speech seconds as weights, so each sum also holds its duration."""

    def __init__(self, space: AffectSpace, channel: int) -> None:
        self._space = space
        self._channel = channel
        self._turn_scores = np.zeros(len(space.labels))
        self._emotion_seconds = dict.fromkeys(space.labels, 0.0)
        self._bins = np.zeros((TIME_BINS, len(space.labels)))
        self._bin_seconds = HOP_SECONDS
        self._moments: list[Moment] = []
        self._last_window: Window | None = None
        self._counted_seconds = 0.0

    def add_window(self, window: Window, speech_seconds: float) -> None:
        """`speech_seconds` is the speech that no earlier window covered."""
        self._count(window, speech_seconds)
        self._last_window = window
        if (window_heat := heat(window)) >= MIN_HEAT:
            self._note_moment(window, window_heat)

    def add_turn(self, turn: Turn, speech_seconds: float) -> None:
        self._turn_scores += speech_seconds * np.array(list(turn["scores"].values()))
        # Speech after the call's last whole window goes with that window.
        if self._last_window and (rest := self._turn_scores.sum() - self._counted_seconds) > 1e-3:
            self._count(self._last_window, float(rest))

    def summary(self, duration: float) -> ChannelSummary:
        return {
            "channel": self._channel,
            **self._pooled(self._turn_scores),
            "emotion_seconds": {k: round(v, 3) for k, v in self._emotion_seconds.items()},
            "trend": self._quarters(duration),
            "heated_moments": self._moments,
        }

    def _count(self, window: Window, speech_seconds: float) -> None:
        self._counted_seconds += speech_seconds
        self._emotion_seconds[window["emotion"]] += speech_seconds
        time = max(0.0, window["end"] - HOP_SECONDS / 2)
        while time >= TIME_BINS * self._bin_seconds:
            merged = self._bins[::2] + self._bins[1::2]
            self._bins = np.concatenate((merged, np.zeros_like(merged)))
            self._bin_seconds *= 2
        scores = np.array(list(window["scores"].values()))
        self._bins[int(time / self._bin_seconds)] += speech_seconds * scores

    def _note_moment(self, window: Window, window_heat: float) -> None:
        start, end = window["start"], window["end"]
        nearby = [m for m in self._moments if start - m["end"] < MOMENT_GAP_SECONDS]
        if all(window_heat > moment["heat"] for moment in nearby):
            moments = [moment for moment in self._moments if moment not in nearby]
            moments.append(
                Moment(start=start, end=end, emotion=window["emotion"], heat=window_heat)
            )
            self._moments = sorted(moments, key=lambda moment: -moment["heat"])[:MOMENTS]

    def _quarters(self, duration: float) -> list[Quarter]:
        edges = np.linspace(0, duration, 5)
        quarter_of_bin = np.digitize((np.arange(TIME_BINS) + 0.5) * self._bin_seconds, edges[1:4])
        times = edges.round(3).tolist()
        return [
            {
                "start": times[index],
                "end": times[index + 1],
                **self._pooled(self._bins[quarter_of_bin == index].sum(axis=0)),
            }
            for index in range(4)
        ]

    def _pooled(self, weighted_scores: Float64) -> Pooled:
        seconds = float(weighted_scores.sum())
        if not seconds:
            return Pooled(speech_seconds=0.0, emotion=None, scores=None, arousal=None, valence=None)
        reading = self._space.reading(weighted_scores / seconds)
        return {
            "speech_seconds": round(seconds, 3),
            "emotion": reading["emotion"],
            "scores": reading["scores"],
            "arousal": reading["arousal"],
            "valence": reading["valence"],
        }
