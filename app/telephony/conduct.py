"""Runs an adapter over a connection, and makes its steps into one live call."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator
from typing import Protocol

from ...core.errors import TimbrelError
from ..calls import CallInterrupted, LiveCall, Switchboard
from .adapter import Adapter, Audio, Gap, KeepAlive, Reply, Start, Step, Stop

log = logging.getLogger(__name__)

FAREWELL_SECONDS = 2


class Connection(Protocol):
    """A socket. Its methods raise OSError once the peer is lost."""

    async def receive(self, wanted: int) -> str | bytes | None:
        """The next message, or None after an orderly close.

        Binary messages may come joined, until they amount to `wanted` bytes.
        """

    async def send(self, message: str | bytes) -> None: ...


async def conduct(
    switchboard: Switchboard, adapter: Adapter, connection: Connection
) -> TimbrelError | None:
    """Carry a call to its end, and return the error that ended it, if any."""
    exchange = _Exchange(adapter, connection)
    error = None
    try:
        await exchange.carry(switchboard)
    except OSError:
        return None
    except TimbrelError as caught:
        error = caught
        details = {"source": adapter.source, "call_id": exchange.call_id, "code": error.code}
        log.warning("ended a connection: %s", error, extra=details)
    with contextlib.suppress(OSError, TimbrelError):  # a timeout is an OSError
        async with asyncio.timeout(FAREWELL_SECONDS):
            await _take_leave(adapter, connection, error)
    return error


class _Exchange:
    def __init__(self, adapter: Adapter, connection: Connection) -> None:
        self._call: LiveCall | None = None
        self._adapter = adapter
        self._connection = connection
        self._steps: Iterator[Step] = iter(())

    @property
    def call_id(self) -> str | None:
        return self._call.call_id if self._call else None

    async def carry(self, switchboard: Switchboard) -> None:
        start = await self._await_start(switchboard.idle_seconds)
        if start is None:
            return
        async with switchboard.call(
            source=self._adapter.source,
            tracks=start.tracks,
            call_id=start.call_id,
            metadata=start.metadata,
        ) as self._call:
            self._warn_if_unscored(start)
            await self._feed(self._call)

    async def _await_start(self, seconds: float) -> Start | None:
        try:
            async with asyncio.timeout(seconds):
                while not isinstance(step := await self._next_step(), Start | Stop):
                    if isinstance(step, Reply):
                        await self._connection.send(step.message)
        except TimeoutError:
            raise CallInterrupted("idle_timeout", f"no call began in {seconds:g} s") from None
        return step if isinstance(step, Start) else None

    async def _feed(self, call: LiveCall) -> None:
        while True:
            match step := await self._next_step():
                case Audio():
                    await call.audio(step.data, step.track)
                case Gap():
                    await call.gap(step.seconds, step.track)
                case KeepAlive():
                    call.touch()
                case Reply():
                    await self._connection.send(step.message)
                case Stop():
                    return

    async def _next_step(self) -> Step:
        while (step := next(self._steps, None)) is None:
            wanted = self._call.bytes_wanted() if self._call and self._adapter.unframed else 0
            try:
                message = await self._connection.receive(wanted)
            except OSError:
                self._steps = self._last_steps(orderly=False)
            else:
                if message is None:
                    self._steps = self._last_steps(orderly=not self._adapter.has_stop_message)
                else:
                    self._steps = self._adapter.receive(message)
        return step

    def _last_steps(self, orderly: bool) -> Iterator[Step]:
        yield from self._adapter.flush()
        if not orderly:
            raise ConnectionError
        yield Stop()

    def _warn_if_unscored(self, start: Start) -> None:
        channels = [channel for track in start.tracks for channel in track.channels]
        if not any(channel.scored for channel in channels):
            log.warning(
                "nothing in this call is scored: it carries only %s audio, "
                "which TIMBREL_SCORED_ROLES leaves out",
                " and ".join(sorted({str(channel.role) for channel in channels})),
                extra={"source": self._adapter.source, "call_id": self.call_id},
            )


async def _take_leave(adapter: Adapter, connection: Connection, error: TimbrelError | None) -> None:
    if reply := adapter.farewell(error):
        await connection.send(reply.message)
    while adapter.peer_closes and (message := await connection.receive(0)) is not None:
        for step in adapter.receive(message):
            if isinstance(step, Reply):
                await connection.send(step.message)
