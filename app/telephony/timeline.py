"""Placing timestamped frames of one-byte samples, through jitter, loss and reordering."""

from collections.abc import Iterator

from .adapter import Audio, Gap, Step

# A hole shorter than one frame is a wobbling timestamp; filling it would put a click in speech.
JITTER_SECONDS = 0.02
# How far audio may run past a hole before the missing frames are given up.
REORDER_SECONDS = 0.2


class Timeline:
    """One track. Frames that come in order pass straight through. Positions are in samples."""

    def __init__(self, track: int, sample_rate: int) -> None:
        self._track = track
        self._sample_rate = sample_rate
        self._end = 0
        self._last_start = -1
        self._held: dict[int, bytes] = {}

    def place(self, start: int, samples: bytes) -> Iterator[Step]:
        """The audio and gaps that this frame settles. A repeated or too late one settles none."""
        if samples and start > self._last_start:
            self._held.setdefault(start, samples)
        return self._release(start + len(samples) - REORDER_SECONDS * self._sample_rate)

    def flush(self) -> Iterator[Step]:
        return self._release(float("inf"))

    def _release(self, awaited_from: float) -> Iterator[Step]:
        while self._held:
            start = min(self._held)
            hole = start - self._end
            if hole >= JITTER_SECONDS * self._sample_rate:
                if self._end >= awaited_from:
                    return
                self._end = start
                yield Gap(hole / self._sample_rate, self._track)
            samples = self._held.pop(start)
            self._last_start = start
            self._end += len(samples)
            yield Audio(samples, self._track)
