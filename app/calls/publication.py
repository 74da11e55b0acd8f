"""Turns one call's results into its record and the events that others see."""

import itertools
import logging
from collections.abc import Callable
from typing import Any

from ...core.events import Event, Summary
from . import metrics
from .records import CallDetail, CallEvent, mark_ended, note_event

log = logging.getLogger(__name__)


class Publication:
    """Announces a call from start to end. `(stream_id, seq)` names each of its events."""

    def __init__(
        self,
        record: CallDetail,
        announce: Callable[[CallDetail, CallEvent], None],
        outbox: list[Event] | None,
    ) -> None:
        self.record = record
        self._announce = announce
        self._outbox = outbox
        self._seq = itertools.count(1)
        self._channel_heat: dict[int, float] = {}
        self._roles = {channel["channel"]: channel["role"] for channel in record["channels"]}

    def start(self) -> None:
        metrics.STREAMS.inc()
        metrics.CALLS_STARTED.labels(self.record["source"]).inc()
        self._log("call started", **self._fields("source", "model"))
        fields = self._fields("source", "model", "started_at", "channels", "metadata")
        self._send({"type": "call_started", **fields})

    def add(self, event: Event) -> None:
        self._note(event)
        published: CallEvent = dict(event)
        published["role"] = self._roles[published["channel"]]
        if event["type"] == "window":
            metrics.WINDOWS.inc()
        elif event["type"] == "alert":
            metrics.ALERTS.labels(event["rule"]).inc()
            self._log("alert", rule=event["rule"], channel=event["channel"], at=event["end"])
            published |= self._fields("source", "metadata")
        self._send(published)

    def end(self, summary: Summary | None, reason: str) -> None:
        mark_ended(self.record, reason)
        metrics.STREAMS.dec()
        metrics.CALLS_ENDED.labels(reason).inc()
        if summary is not None:
            self._note(summary)
            channels = [{**c, "role": self._roles[c["channel"]]} for c in summary["channels"]]
            fields = self._fields("source", "metadata", "end_reason")
            self._send({**summary, "channels": channels, **fields})
        self._log("call ended", **self._fields("end_reason", "duration"))
        self._send({"type": "call_ended", "end_reason": reason})

    def _note(self, event: Event) -> None:
        note_event(self.record, event, self._channel_heat)
        if self._outbox is not None:
            self._outbox.append(event)

    def _send(self, event: CallEvent) -> None:
        event |= self._fields("call_id", "stream_id")
        event["seq"] = next(self._seq)
        self._announce(self.record, event)

    def _fields(self, *names: str) -> dict[str, Any]:
        return {name: self.record[name] for name in names}  # type: ignore[literal-required]

    def _log(self, message: str, **fields: object) -> None:
        log.info(message, extra=self._fields("call_id", "stream_id") | fields)
