"""Keeps workers and replicas informed of one another's calls.

Each worker broadcasts numbered messages with its events and changed records, and a heartbeat.
Whoever sees a gap in the numbers warns its subscribers and asks for the records again. Nothing
waits for a link, so scoring goes on whatever becomes of one.
"""

import asyncio
import itertools
import logging
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson
from pydantic import TypeAdapter

from .links import Link
from .records import CallDetail, CallEvent, Directory, mark_ended
from .subscribers import Subscribers

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.02
HEARTBEAT_SECONDS = 1.0
SILENCE_SECONDS = 6.0
RECORDS_PER_MESSAGE = 100
_RECORDS = TypeAdapter(list[CallDetail])


@dataclass
class _Peer:
    link: Link
    heard: float
    next_number: int = 0
    events: int = 0
    live: set[str] = field(default_factory=set)


class Sharing:
    """One worker's end of the exchange. With no links it does nothing."""

    def __init__(self, directory: Directory, subscribers: Subscribers) -> None:
        self._directory = directory
        self._subscribers = subscribers
        self._name = uuid.uuid4().hex
        self._server = self._name
        self._links: Sequence[Link] = ()
        self._numbers = itertools.count()
        self._events_sent = 0
        self._peers: dict[str, _Peer] = {}
        self._own: dict[str, CallDetail] = {}
        self._changed: dict[str, CallDetail] = {}
        self._events: list[CallEvent] = []
        self._wanted: set[str] = set()
        self._asked = False

    @property
    def siblings_are_busy(self) -> bool:
        """Whether another worker of this server has a live call."""
        return any(peer.live for peer in self._peers.values() if peer.link.is_local)

    def share(self, record: CallDetail, event: CallEvent) -> None:
        if not self._links:
            return
        if record["state"] == "live":
            self._own[record["stream_id"]] = record
        else:
            self._own.pop(record["stream_id"], None)
        self._changed[record["stream_id"]] = record
        if not self._events:
            asyncio.get_running_loop().call_later(BATCH_SECONDS, self.flush)
        self._events.append(event)

    def flush(self) -> None:
        """Send the events so far. What windows do to a record can wait for the heartbeat."""
        events, self._events = self._events, []
        urgent = {e["stream_id"] for e in events if e["type"] not in ("window", "turn")}
        if events:
            records = [self._changed.pop(stream_id) for stream_id in urgent]
            self._send(events=events, records=records)
            self._events_sent += len(events)

    async def run(self, links: Sequence[Link], server: str | None) -> None:
        """Run for ever. Workers of one `server` hear each other only over their local link."""
        self._links, self._server = links, server or self._name
        async with asyncio.TaskGroup() as tasks:
            for link in links:
                tasks.create_task(link.run(self.receive, self._subscribers.report_gap))
            while links:
                self._beat()
                await asyncio.sleep(HEARTBEAT_SECONDS)
                self._drop_silent_peers()

    def _beat(self) -> None:
        self.flush()
        records, self._changed = list(self._changed.values()), {}
        if self._asked:
            # Ended calls too, whoever had them: their worker may be gone.
            ended = [r for r in self._directory.ended.values() if r["end_reason"] != "lost"]
            records, self._asked = [*self._own.values(), *ended], False
        for start in range(0, len(records), RECORDS_PER_MESSAGE):
            self._send(records=records[start : start + RECORDS_PER_MESSAGE])
        durations = {stream_id: record["duration"] for stream_id, record in self._own.items()}
        self._send(durations=durations, wanted=list(self._wanted))
        self._wanted.clear()

    def _send(self, **content: object) -> None:
        heading = {"worker": self._name, "server": self._server, "number": next(self._numbers)}
        message = orjson.dumps({**heading, "events_before": self._events_sent, **content})
        for link in self._links:
            link.send(message)

    def receive(self, link: Link, data: bytes) -> None:
        try:
            message = orjson.loads(data)
            if link.is_local or message["server"] != self._server:
                self._apply(self._greet(link, message), message)
        except (ValueError, LookupError, TypeError, AttributeError):
            log.warning("ignored a message that is not a worker's")

    def _greet(self, link: Link, message: dict[str, Any]) -> _Peer:
        name, now = message["worker"], time.monotonic()
        known = self._peers.get(name)
        peer = self._peers[name] = known or _Peer(link, now)
        if message["number"] != peer.next_number:
            self._wanted.add(name)
        # What a peer sent before we could listen was not ours to hear.
        was_listening = known or now - link.up_since > 2 * HEARTBEAT_SECONDS
        if was_listening and message["events_before"] != peer.events:
            self._subscribers.report_gap()
        peer.heard, peer.next_number = now, message["number"] + 1
        peer.events = message["events_before"] + len(message.get("events", ()))
        return peer

    def _apply(self, peer: _Peer, message: dict[str, Any]) -> None:
        records = message.get("records", [])
        # A replica may run another release, whose records would break our listings.
        for record in records if peer.link.is_local else _RECORDS.validate_python(records):
            self._directory.store(record)
            if record["state"] == "live":
                peer.live.add(record["stream_id"])
            else:
                peer.live.discard(record["stream_id"])
        for event in message.get("events", ()):
            self._subscribers.deliver(event)
        if "durations" in message:
            self._asked |= self._name in message["wanted"]
            self._lose(peer, peer.live - message["durations"].keys(), announce=False)
            for stream_id, duration in message["durations"].items():
                if record := self._directory.live.get(stream_id):
                    record["duration"] = float(duration)
                else:
                    self._wanted.add(message["worker"])

    def _drop_silent_peers(self) -> None:
        for name, peer in list(self._peers.items()):
            if time.monotonic() - peer.heard > SILENCE_SECONDS:
                del self._peers[name]
                # Behind a broken link the calls are probably going on.
                self._lose(peer, set(peer.live), announce=peer.link.up_since < peer.heard)

    def _lose(self, peer: _Peer, stream_ids: set[str], announce: bool) -> None:
        peer.live -= stream_ids
        for stream_id in stream_ids & self._directory.live.keys():
            record = self._directory.live[stream_id]
            mark_ended(record, "lost")
            self._directory.store(record)
            if announce:
                ids = {"call_id": record["call_id"], "stream_id": stream_id, "seq": None}
                self._subscribers.deliver({"type": "call_ended", "end_reason": "lost", **ids})
