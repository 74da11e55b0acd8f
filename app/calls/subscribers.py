"""Hands events to subscribers without ever waiting for one."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Collection, Iterator

import orjson

from . import metrics
from .records import CallEvent

BACKLOG = 2000


class Subscription:
    """One subscriber's backlog of JSON texts. When it is full, the oldest give way."""

    def __init__(self, types: Collection[str]) -> None:
        self.types = types
        self._backlog: deque[str] = deque(maxlen=BACKLOG)
        self._missed = 0
        self._arrived = asyncio.Event()

    def put(self, text: str) -> None:
        if len(self._backlog) == BACKLOG:
            self._missed += 1
            metrics.EVENTS_MISSED.inc()
        self._backlog.append(text)
        self._arrived.set()

    @property
    def is_empty(self) -> bool:
        return not self._backlog

    async def get(self) -> str:
        while self.is_empty:
            self._arrived.clear()
            await self._arrived.wait()
        if self._missed:
            count, self._missed = self._missed, 0
            return _missed(count)
        return self._backlog.popleft()


class Subscribers:
    """This worker's subscriptions, by call id; None stands for all calls."""

    def __init__(self) -> None:
        self._by_call: dict[str | None, set[Subscription]] = {}

    def __iter__(self) -> Iterator[Subscription]:
        for group in self._by_call.values():
            yield from group

    @contextlib.contextmanager
    def subscribe(self, call_id: str | None, types: Collection[str] = ()) -> Iterator[Subscription]:
        subscription = Subscription(types)
        group = self._by_call.setdefault(call_id, set())
        group.add(subscription)
        metrics.SUBSCRIBERS.inc()
        try:
            yield subscription
        finally:
            metrics.SUBSCRIBERS.dec()
            group.remove(subscription)
            if not group:
                del self._by_call[call_id]

    def deliver(self, event: CallEvent) -> None:
        text = ""
        for key in (None, event["call_id"]):
            for subscription in self._by_call.get(key, ()):
                if not subscription.types or event["type"] in subscription.types:
                    text = text or orjson.dumps(event).decode()
                    subscription.put(text)

    def report_gap(self) -> None:
        """Tell everyone that events from elsewhere may have been lost."""
        for subscription in self:
            subscription.put(_missed(None))


def _missed(count: int | None) -> str:
    return orjson.dumps({"type": "missed", "count": count}).decode()
