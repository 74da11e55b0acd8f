"""Decides whether a worker can take one more stream and still keep the others on time."""

import math
from time import monotonic

from . import metrics

# Queueing delay climbs steeply past this share of a core.
MAX_LOAD = 0.85
MAX_LAG_SECONDS = 0.05
# With fewer streams than this the delay is not their doing, and refusing more cures nothing.
FEW_STREAMS = 16
SMOOTHING_SECONDS = 2.0


class Admission:
    """Tracks the share of a core that live streams need.

    A new stream is charged its expected cost at once, so that a burst cannot outrun the meter;
    the charge then gives way to the measured time.
    """

    def __init__(self, max_streams: int) -> None:
        self._max_streams = max_streams
        self._streams = 0
        self._expected = 0.0
        self._load = 0.0
        self._lag = 0.0
        self._audio_seconds = 0.0
        self._delays: list[float] = []
        self._last: tuple[float, float] | None = None

    def has_room(self) -> bool:
        if self._streams >= self._max_streams:
            return False
        if self._streams < FEW_STREAMS and self._expected < MAX_LOAD:
            return True
        # Streams that are quiet now will speak, so they never count for less than expected.
        return max(self._load, self._expected) < MAX_LOAD and self._lag < MAX_LAG_SECONDS

    def add(self, cost: float) -> None:
        self._streams += 1
        self._expected += cost
        self._load += cost

    def remove(self, cost: float) -> None:
        self._load -= self._load / self._streams
        self._lag -= self._lag / self._streams
        self._streams -= 1
        self._expected -= cost

    def count_step(self, audio_seconds: float, delay: float | None) -> None:
        """`delay` is None for audio that came faster than real time, which waits by design."""
        self._audio_seconds += audio_seconds
        if delay is not None:
            self._delays.append(delay)
            metrics.LATENCY.observe(delay)

    def measure(self, cpu_seconds: float, loop_delay: float) -> None:
        """Take a reading, given the processor time used so far."""
        now = monotonic()
        previous, self._last = self._last, (now, cpu_seconds)
        if previous is None:
            return
        elapsed = now - previous[0]
        load = max(0.0, cpu_seconds - previous[1]) / elapsed
        # A fast sender fills any idle time, so count only what real time would have needed.
        real_time = self._streams * elapsed
        if self._audio_seconds > 1.5 * real_time:
            load *= real_time / self._audio_seconds
        lag = loop_delay + sum(self._delays) / max(1, len(self._delays))
        weight = 1 - math.exp(-elapsed / SMOOTHING_SECONDS)
        self._load += weight * (load - self._load)
        self._lag += weight * (lag - self._lag)
        self._audio_seconds = 0.0
        self._delays.clear()
        metrics.LOAD.set(self._load)
        metrics.LAG.set(self._lag)
