"""Admits calls, watches over them, and ends them when the server stops."""

import asyncio
import contextlib
import itertools
import logging
import time
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass

from starlette.websockets import WebSocketDisconnect

from ...core.alerts import DEFAULT_RULES, Rule
from ...core.errors import LimitError, TimbrelError
from ...core.events import Event
from . import metrics
from .admission import Admission
from .call import CallInterrupted, CallRefused, LiveCall, Track
from .catalogue import Catalogue
from .claims import Claims
from .publication import Publication
from .records import CallDetail, CallEvent, Directory
from .scheduler import Scheduler
from .sharing import Sharing
from .subscribers import Subscribers

log = logging.getLogger(__name__)

MAX_TEXT_LENGTH = 256
MAX_METADATA_PAIRS = 32
WATCH_SECONDS = 0.25
DRAINING = "draining", "the server is shutting down"


@dataclass
class _Line:
    """A call in progress, and the means to interrupt the task that feeds it."""

    call: LiveCall
    record: CallDetail
    timeout: asyncio.Timeout | None = None
    interruption: CallInterrupted | None = None

    def interrupt(self, code: str, message: str) -> None:
        if self.timeout is not None and self.interruption is None:
            self.interruption = CallInterrupted(code, message)
            self.timeout.reschedule(0)


class Switchboard:
    """One worker's live calls. Every protocol comes in through `call`."""

    def __init__(
        self,
        catalogue: Catalogue,
        directory: Directory,
        *,
        rules: Sequence[Rule] = DEFAULT_RULES,
        max_streams: int,
        idle_seconds: float,
        max_call_seconds: float,
    ) -> None:
        self.catalogue = catalogue
        self.directory = directory
        self.rules = rules
        self.idle_seconds = idle_seconds
        self.listeners: list[Callable[[CallEvent], None]] = []
        self.scheduler = Scheduler()
        self.subscribers = Subscribers()
        self.sharing = Sharing(directory, self.subscribers)
        self.claims = Claims()
        self.ready = False
        self.draining = False
        self._max_call_seconds = max_call_seconds
        self._admission = Admission(max_streams)
        self._lines: dict[str, _Line] = {}
        for rule in rules:
            metrics.ALERTS.labels(rule.name)

    @property
    def live_count(self) -> int:
        return len(self._lines)

    def check_open(self) -> None:
        if self.draining:
            raise CallRefused(*DRAINING)
        if not self.ready:
            raise CallRefused("not_ready", "the models are still loading")

    def check_room(self) -> None:
        """Raise CallRefused unless one more call would be admitted."""
        try:
            self.check_open()
            if not self._admission.has_room():
                raise CallRefused("overloaded", "the server has no room for another stream")
        except CallRefused as refusal:
            metrics.REFUSALS.labels(refusal.code).inc()
            raise

    @contextlib.asynccontextmanager
    async def call(
        self,
        *,
        source: str,
        tracks: Sequence[Track],
        call_id: str | None = None,
        model: str | None = None,
        metadata: Mapping[str, str] | None = None,
        outbox: list[Event] | None = None,
    ) -> AsyncIterator[LiveCall]:
        """Hold a call for the length of the block. However that ends, the summary is published.

        An idle timeout or a drain cancels the block and raises CallInterrupted. The call's
        events are also appended to `outbox`, if there is one.
        """
        self.check_room()
        recognizer = self.catalogue.get(model)
        record = _new_record(source, tracks, call_id, recognizer.name, metadata or {})
        publication = Publication(record, self._announce, outbox)
        call = LiveCall(
            record["call_id"],
            record["stream_id"],
            [track.open(recognizer, self.rules) for track in tracks],
            self.scheduler,
            self._admission,
            self._max_call_seconds,
            publication.add,
        )
        scored = sum(channel["scored"] for channel in record["channels"])
        cost = self.catalogue.costs[recognizer.name] * max(1, scored)
        line = self._lines[call.stream_id] = _Line(call, record)
        self._admission.add(cost)
        reason, summary = "completed", None
        try:
            publication.start()
            try:
                async with asyncio.timeout(None) as line.timeout:
                    yield call
            except TimeoutError:
                if line.interruption is None:
                    raise
                raise line.interruption from None
        except BaseException as error:
            reason = _end_reason(error)
            raise
        finally:
            line.timeout = None
            try:
                summary = await call.finish()
            finally:
                del self._lines[call.stream_id]
                self._admission.remove(cost)
                publication.end(summary, reason)

    async def claim(self, key: str, seconds: float) -> bool:
        """True only for the first to claim `key` in this long, on any worker or replica."""
        return await self.claims.claim(key, seconds)

    async def end_calls(self) -> None:
        """End every call, and wait for their summaries."""
        for line in self._lines.values():
            line.interrupt(*DRAINING)
        while self._lines:
            await asyncio.sleep(0.01)

    async def watch(self) -> None:
        """Run for ever: meter the load, end idle calls and forget old ones."""
        for tick in itertools.count():
            slept = time.monotonic()
            await asyncio.sleep(WATCH_SECONDS)
            now = time.monotonic()
            cpu_seconds = time.thread_time() + self.scheduler.cpu_seconds
            self._admission.measure(cpu_seconds, max(0.0, now - slept - WATCH_SECONDS))
            oldest = time.time() - self._max_call_seconds
            for line in self._lines.values():
                if line.record["summary"] is None:
                    line.record["duration"] = round(line.call.duration, 3)
                if now - line.call.last_active > self.idle_seconds:
                    line.interrupt(
                        "idle_timeout", f"no audio was taken for {self.idle_seconds:g} s"
                    )
                elif line.record["started_at"] < oldest:
                    message = f"a call may last {self._max_call_seconds:g} s at most"
                    line.interrupt(LimitError.code, message)
            if tick % 4 == 0:
                self.directory.forget_old()
                self.claims.forget_expired()

    def _announce(self, record: CallDetail, event: CallEvent) -> None:
        self.directory.store(record)
        self.subscribers.deliver(event)
        self.sharing.share(record, event)
        for listener in self.listeners:
            try:
                listener(event)
            except Exception:
                log.exception("a listener failed", extra={"call_id": record["call_id"]})


def _end_reason(error: BaseException) -> str:
    if isinstance(error, TimbrelError):
        return error.code
    gone = WebSocketDisconnect | OSError | EOFError | asyncio.CancelledError
    return "disconnected" if isinstance(error, gone) else "internal_error"


def _new_record(
    source: str,
    tracks: Sequence[Track],
    call_id: str | None,
    model: str,
    metadata: Mapping[str, str],
) -> CallDetail:
    if call_id and not (len(call_id) <= MAX_TEXT_LENGTH and call_id.isprintable()):
        raise TimbrelError(f"a call id must be at most {MAX_TEXT_LENGTH} printable characters")
    if not tracks:
        raise TimbrelError("a call needs at least one track")
    stream_id = uuid.uuid4().hex
    pairs = itertools.islice(metadata.items(), MAX_METADATA_PAIRS)
    return {
        "call_id": call_id or stream_id,
        "stream_id": stream_id,
        "source": source,
        "model": model,
        "state": "live",
        "started_at": round(time.time(), 3),
        "ended_at": None,
        "end_reason": None,
        "duration": 0.0,
        "channels": [
            {"channel": channel.channel, "role": channel.role, "scored": channel.scored}
            for track in tracks
            for channel in track.channels
        ],
        "metadata": {_short(name): _short(value) for name, value in pairs},
        "emotion": None,
        "heat": 0.0,
        "heat_series": [],
        "alerts": [],
        "alert_count": 0,
        "summary": None,
    }


def _short(text: str) -> str:
    # A lone surrogate, which JSON escapes can smuggle in, cannot be encoded again.
    return text[:MAX_TEXT_LENGTH].encode(errors="replace").decode()
