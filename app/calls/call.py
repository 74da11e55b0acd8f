"""One live call: audio and gaps in, events out."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ...core import Recognizer, Stream
from ...core.alerts import Rule
from ...core.errors import LimitError, TimbrelError
from ...core.events import Event, Summary
from .admission import Admission
from .records import Role
from .scheduler import BACKGROUND_DELAY, SLICE_SECONDS, Scheduler

# While its resampler catches up, a stream asks for one sample at a time.
MIN_PIECE_BYTES = 4096
# A call may catch up by twice this after a hiccup, and still count as live.
JITTER_SECONDS = 0.5


class CallRefused(TimbrelError):
    """The server cannot take this now: `code` is overloaded, draining or not_ready."""

    retry_after = 5

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class CallInterrupted(TimbrelError):
    """The server ended the call: `code` is idle_timeout, draining or limit_exceeded."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Channel:
    """One party. `channel` is the number that its events carry."""

    channel: int
    role: Role | None = None
    scored: bool = True


@dataclass(frozen=True)
class Track:
    """One flow of raw audio, with its channels interleaved."""

    sample_rate: int
    encoding: str
    channels: tuple[Channel, ...]

    def open(self, recognizer: Recognizer, rules: Sequence[Rule]) -> Stream:
        ids = [channel.channel if channel.scored else None for channel in self.channels]
        return recognizer.stream(
            self.sample_rate, self.encoding, len(ids), channel_ids=ids, rules=rules
        )


class LiveCall:
    """Made by `Switchboard.call`. One task feeds it."""

    def __init__(
        self,
        call_id: str,
        stream_id: str,
        streams: Sequence[Stream],
        scheduler: Scheduler,
        admission: Admission,
        max_seconds: float,
        publish: Callable[[Event], None],
    ) -> None:
        self.call_id = call_id
        self.stream_id = stream_id
        self.last_active = time.monotonic()
        self._streams = streams
        self._scheduler = scheduler
        self._admission = admission
        self._max_seconds = max_seconds
        self._publish = publish
        self._due = self._pace = 0.0
        # Filled by the scoring thread, so that cancelling a wait for it loses no event.
        self._scored: deque[Event] = deque()

    def seconds(self, track: int = 0) -> float:
        """Audio and gaps taken so far."""
        return self._streams[track].seconds

    @property
    def duration(self) -> float:
        return max(stream.seconds for stream in self._streams)

    def bytes_wanted(self, track: int = 0) -> int:
        """Fewer bytes than this cannot produce an event."""
        return self._streams[track].bytes_wanted

    def touch(self) -> None:
        """Note a sign of life. Audio counts as one only by whole steps, so a trickle does not."""
        self.last_active = time.monotonic()

    async def audio(self, data: bytes, track: int = 0) -> None:
        """Take a chunk of any size. Returns once it is scored, which slows a fast sender."""
        stream = self._streams[track]
        rest = memoryview(data)
        while len(rest) >= stream.bytes_wanted:
            before, asked = stream.seconds, time.monotonic()
            on_time = self._pace <= asked
            rest = await self._run(partial(self._score, stream, rest))
            self._check_length(stream.seconds)
            taken = stream.seconds - before
            self._admission.count_step(
                taken / len(self._streams), self.last_active - asked if on_time else None
            )
            # Audio that comes at over twice real time falls due later and later.
            self._pace += taken / (2 * len(self._streams))
        if rest:
            stream.feed(rest)

    async def gap(self, seconds: float, track: int = 0) -> None:
        """Move a track's clock over audio that never came."""
        stream = self._streams[track]
        self._check_length(stream.seconds + seconds)

        def skip() -> memoryview:
            self._scored += stream.skip(seconds)
            return memoryview(b"")

        await self._run(skip)

    async def finish(self) -> Summary:
        """Publish the remaining events, and return the summary of all tracks."""
        summaries = await asyncio.shield(self._scheduler.submit(self._due, self._close))
        self._publish_scored()
        channels = [channel for summary in summaries for channel in summary["channels"]]
        return {
            **max(summaries, key=lambda summary: summary["duration"]),
            "channels": sorted(channels, key=lambda channel: channel["channel"]),
        }

    async def _run(self, job: Callable[[], memoryview]) -> memoryview:
        now = time.monotonic()
        self._pace = min(max(self._pace, now - JITTER_SECONDS), now + BACKGROUND_DELAY)
        self._due = max(self._pace, now)
        rest = await self._scheduler.submit(self._due, job)
        self.touch()
        self._publish_scored()
        return rest

    def _score(self, stream: Stream, data: memoryview) -> memoryview:
        """Score step by step until another job waits, and return what is left."""
        deadline = time.monotonic() + SLICE_SECONDS
        while len(data) >= stream.bytes_wanted:
            step = max(stream.bytes_wanted, MIN_PIECE_BYTES)
            self._scored += stream.feed(data[:step])
            data = data[step:]
            if self._scheduler.has_waiting or time.monotonic() > deadline:
                break
        return data

    def _close(self) -> list[Summary]:
        summaries = []
        for stream in self._streams:
            for event in stream.close():
                if event["type"] == "summary":
                    summaries.append(event)
                else:
                    self._scored.append(event)
        return summaries

    def _publish_scored(self) -> None:
        while self._scored:
            self._publish(self._scored.popleft())

    def _check_length(self, seconds: float) -> None:
        if not seconds <= self._max_seconds:
            raise LimitError(f"a call may last {self._max_seconds:g} s at most")
