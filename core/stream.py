"""The one path: audio in, events out. Results depend on the audio alone, not on its chunks."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .alerts import Rule
from .arrays import Float32
from .audio.pcm import SAMPLE_RATE, SILENCE, Resampler, check_format, decode_bytes, to_float
from .channel import Channel
from .errors import FormatError, TimbrelError
from .events import Event, Summary
from .model import Model
from .speech.steps import HOP

# After this much silence no filter, turn or detector remembers anything, so more changes nothing
# but the clock. It is a whole number of hops, and of samples at every rate.
SETTLING_SECONDS = 2
MAX_GAP_SECONDS = 10**9


class Stream:
    """Made by `Recognizer.stream`. One thread at a time may use it."""

    def __init__(
        self,
        model: Model,
        sample_rate: int,
        encoding: str,
        channel_ids: Sequence[int | None],
        rules: Sequence[Rule],
    ) -> None:
        check_format(sample_rate, encoding, len(channel_ids))
        self._model = model
        self._rate = sample_rate
        self._encoding = encoding
        self._width = len(channel_ids)
        self._frame_bytes = self._width * len(SILENCE[encoding])
        scored = {i: number for i, number in enumerate(channel_ids) if number is not None}
        self._resamplers = {column: Resampler(sample_rate) for column in scored}
        self._channels = [Channel(model, number, rules) for number in scored.values()]

        self._undecoded = bytearray()
        self._frames = 0  # decoded so far, at the sender's rate
        self._unscored = np.zeros((len(scored), 0), np.float32)
        self._position = 0  # scored so far, at 8 kHz
        self._step_bytes = self._bytes_to_next_step()
        self._closed = False

    @property
    def seconds(self) -> float:
        """The audio taken so far."""
        return (self._frames + len(self._undecoded) // self._frame_bytes) / self._rate

    @property
    def bytes_wanted(self) -> int:
        """The bytes missing until there may be work to do. Fewer are only stored."""
        return self._step_bytes - len(self._undecoded)

    def feed(self, chunk: bytes | bytearray | memoryview | NDArray[Any]) -> list[Event]:
        """Takes bytes in the stream's encoding, or an array of (samples,) or (samples, channels).

        A chunk that raises is not taken, and the stream can go on.
        """
        self._check_open()
        if isinstance(chunk, np.ndarray):
            frames = self._array_frames(chunk)
            return self._flush() + self._score(frames)
        held = len(self._undecoded)
        self._undecoded += chunk
        try:
            if len(self._undecoded) >= self._step_bytes:
                return self._flush()
            if self._encoding == "f32le":  # the one encoding that can be invalid
                fresh = self._undecoded[held // 4 * 4 : len(self._undecoded) // 4 * 4]
                decode_bytes(fresh, self._encoding)
        except TimbrelError:
            del self._undecoded[held:]
            raise
        return []

    def skip(self, seconds: float) -> list[Event]:
        """Passes over a gap as if it were silence, quickly however long it is."""
        self._check_open()
        if not (isfinite(seconds) and 0 <= seconds <= MAX_GAP_SECONDS):
            raise TimbrelError(f"a gap cannot last {seconds} seconds")
        frames, settling = round(seconds * self._rate), SETTLING_SECONDS * self._rate
        jumps = max(0, frames // settling - 1)
        silence = np.zeros((frames - jumps * settling, self._width), np.float32)
        events = self.feed(silence)
        self._frames += jumps * settling
        self._position += jumps * SETTLING_SECONDS * SAMPLE_RATE
        return events

    def close(self) -> list[Event]:
        """The remaining events, the summary last. Part of a sample left over is dropped."""
        self._check_open()
        events = self._flush()
        events += self._score(np.zeros((0, self._width), np.float32), last=True)
        self._closed = True
        rest = self._unscored.shape[1]
        padded = np.zeros((len(self._channels), HOP), np.float32)
        padded[:, :rest] = self._unscored
        for channel, hop in zip(self._channels, padded, strict=True):
            events += channel.finish(hop, self._position + rest)
        duration = round(self.seconds, 6)
        summary: Summary = {
            "type": "summary",
            "duration": duration,
            "model": self._model.name,
            "channels": [channel.tally.summary(duration) for channel in self._channels],
        }
        return [*events, summary]

    def _check_open(self) -> None:
        if self._closed:
            raise TimbrelError("the stream is closed")

    def _array_frames(self, chunk: NDArray[Any]) -> Float32:
        frames = chunk[:, None] if chunk.ndim == 1 else chunk
        if frames.shape[1:] != (self._width,):
            raise FormatError(f"expected an array of (samples, {self._width}), not {chunk.shape}")
        return to_float(frames)

    def _flush(self) -> list[Event]:
        whole = len(self._undecoded) // self._frame_bytes * self._frame_bytes
        if not whole:
            return []
        samples = decode_bytes(self._undecoded[:whole], self._encoding)
        del self._undecoded[:whole]
        return self._score(samples.reshape(-1, self._width))

    def _score(self, frames: Float32, last: bool = False) -> list[Event]:
        self._frames += len(frames)
        events: list[Event] = []
        if not self._channels:
            return events
        fresh = [r.convert(frames[:, column], last) for column, r in self._resamplers.items()]
        samples = np.concatenate((self._unscored, fresh), axis=1)
        whole = samples.shape[1] // HOP * HOP
        for offset in range(0, whole, HOP):
            for channel, row in zip(self._channels, samples, strict=True):
                events += channel.advance(row[offset : offset + HOP], self._position)
            self._position += HOP
        self._unscored = samples[:, whole:].copy()
        self._step_bytes = self._bytes_to_next_step()
        return events

    def _bytes_to_next_step(self) -> int:
        """By the sender's clock. While the resampler lags behind it, any sample may do."""
        due = -(-(self._position + HOP) * self._rate // SAMPLE_RATE)
        return max(1, due - self._frames) * self._frame_bytes
