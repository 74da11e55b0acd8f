"""The models that a server offers. A client can name one of these, and never a path."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core import Recognizer
from ...core.arrays import Float32
from ...core.audio.files import read_audio
from ...core.audio.pcm import SAMPLE_RATE
from ...core.errors import TimbrelError, UnknownModelError
from ...models import DEFAULT_MODEL, ModelInfo, available, describe, load

_SPEECH = Path(__file__).parent.parent / "console" / "static" / "sample.ogg"
_TRIAL_SECONDS = 3
# One side of a call is mostly silence.
SPEECH_SHARE = 0.2
# Seconds of processor time that the socket takes for each second of a call.
WIRE_COST = 0.0015


class Catalogue:
    """Describes its models at once; `load` makes them ready to score."""

    def __init__(self, chosen: Sequence[str] = ()) -> None:
        self._sources: dict[str, str] = {}
        self.described: list[ModelInfo] = []
        for source in dict.fromkeys(chosen or [DEFAULT_MODEL, *available()]):
            info = describe(source)
            if (other := self._sources.setdefault(info["name"], source)) != source:
                raise TimbrelError(f"{other} and {source} are both named {info['name']!r}")
            self.described.append(info)
        self.default = self.described[0]["name"]
        self._recognizers: dict[str, Recognizer] = {}
        self.costs: dict[str, float] = {}

    def load(self) -> None:
        """Load every model, compile its kernels and time it on this machine."""
        speech = read_audio(_SPEECH)[: _TRIAL_SECONDS * SAMPLE_RATE]
        hiss = np.random.default_rng(0).normal(0, 1e-3, speech.shape).astype(np.float32)
        for name, source in self._sources.items():
            if name not in self._recognizers:
                recognizer = load(source)
                recognizer.warm_up()
                talking, quiet = _cost(recognizer, speech), _cost(recognizer, hiss)
                self.costs[name] = WIRE_COST + quiet + SPEECH_SHARE * max(0.0, talking - quiet)
                self._recognizers[name] = recognizer

    def get(self, name: str | None) -> Recognizer:
        name = name or self.default
        if name not in self._sources:
            served = ", ".join(self._sources)
            raise UnknownModelError(f"no model named {name[:80]!r} is served; choose from {served}")
        return self._recognizers[name]


def _cost(recognizer: Recognizer, audio: Float32) -> float:
    """Processor seconds for each second of this audio: the best of two runs."""
    costs = []
    for _ in range(2):
        stream = recognizer.stream(SAMPLE_RATE, "f32le", 1)
        started = time.thread_time()
        stream.feed(audio)
        costs.append((time.thread_time() - started) / stream.seconds)
    return min(costs)
