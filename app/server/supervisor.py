"""Runs several workers: deals out connections, relays their news, and replaces any that die.

Left to the kernel, most connections would go to one worker, which would then refuse calls while
the others sat idle. So the supervisor accepts, and hands each to the worker that holds fewest.
"""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import struct
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass, field

from prometheus_client.multiprocess import mark_process_dead

from .settings import Settings

log = logging.getLogger(__name__)

CANNOT_START = 3
# Whether a worker is ready, and the connections that it holds less all that it was ever handed.
REPORT = struct.Struct("!?q")
HUNG_SECONDS = 30.0
RESTART_SECONDS = 0.5
STOP_SECONDS = 15.0
MAX_BACKLOG_BYTES = 32 << 20


@dataclass(eq=False)
class _Child:
    process: asyncio.subprocess.Process
    door: socket.socket
    bus: asyncio.StreamWriter
    answered: bool = False
    ready: bool = False
    handed: int = 0
    reported: int = 0
    last_handed: float = field(default_factory=time.monotonic)


class Supervisor:
    """Workers read their settings from the environment, as this process did."""

    def __init__(self, settings: Settings, listener: socket.socket, workers: int) -> None:
        self._settings = settings
        self._listener = listener
        self._workers = workers
        self._name = uuid.uuid4().hex
        self._children: set[_Child] = set()
        self._started = False
        self._stopping = False
        self._status = 0

    def run(self) -> int:
        """Serve until told to stop, and return the exit status."""
        with (
            tempfile.TemporaryDirectory(prefix="timbrel-metrics-") as self._metrics,
            tempfile.TemporaryDirectory(prefix="timbrel-claims-") as self._claims,
        ):
            asyncio.run(self._supervise())
        return self._status

    async def _supervise(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._stop, number)
        self._listener.setblocking(False)
        # One goes ahead, so that a bad setting is reported just once.
        first = asyncio.create_task(self._keep_worker())
        while not (self._stopping or any(child.answered for child in self._children)):
            await asyncio.sleep(0.02)
        rest = [asyncio.create_task(self._keep_worker()) for _ in range(self._workers - 1)]
        dealer = asyncio.create_task(self._deal())
        await asyncio.gather(first, *rest)
        dealer.cancel()

    def _stop(self, number: int = signal.SIGTERM) -> None:
        self._stopping = True
        self._signal_all(number)
        patience = self._settings.drain_seconds + STOP_SECONDS
        asyncio.get_running_loop().call_later(patience, self._signal_all, signal.SIGKILL)

    def _signal_all(self, number: int) -> None:
        for child in self._children:
            with contextlib.suppress(ProcessLookupError):
                # Until it has reported, Ctrl-C would stop it with a traceback.
                early = number == signal.SIGINT and not child.answered
                child.process.send_signal(signal.SIGTERM if early else number)

    async def _keep_worker(self) -> None:
        while not self._stopping:
            pid, status = await self._run_worker()
            mark_process_dead(pid, self._metrics)  # type: ignore[no-untyped-call]
            if self._stopping:
                return
            if not self._started and status > 0:
                self._status = CANNOT_START
                self._stop()
            else:
                log.error("a worker died; replacing it", extra={"worker": pid, "status": status})
                await asyncio.sleep(RESTART_SECONDS)

    async def _run_worker(self) -> tuple[int, int]:
        (door, their_door), (bus, their_bus) = socket.socketpair(), socket.socketpair()
        with their_door, their_bus:
            descriptors = their_door.fileno(), their_bus.fileno()
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", f"{__package__}.worker"),
                *map(str, descriptors),
                self._name,
                self._claims,
                pass_fds=descriptors,
                env=os.environ | {"PROMETHEUS_MULTIPROC_DIR": self._metrics},
                process_group=0,  # so that Ctrl-C reaches it once, through us
            )
        news, writer = await asyncio.open_connection(sock=bus, limit=MAX_BACKLOG_BYTES)
        reports, door_writer = await asyncio.open_connection(sock=door)
        child = _Child(process, door, writer)
        self._children.add(child)
        if self._stopping:
            process.terminate()
        await asyncio.gather(self._relay(child, news), self._follow(child, reports))
        self._children.remove(child)
        writer.close()
        door_writer.close()
        return process.pid, await process.wait()

    async def _follow(self, child: _Child, reports: asyncio.StreamReader) -> None:
        try:
            while True:
                async with asyncio.timeout(HUNG_SECONDS if child.ready else None):
                    report = await reports.readexactly(REPORT.size)
                child.ready, child.reported = REPORT.unpack(report)
                child.answered = True
                self._started |= sum(c.ready for c in self._children) == self._workers
        except TimeoutError:
            log.error("a worker hangs; killing it", extra={"worker": child.process.pid})
            child.process.kill()
        except (EOFError, ConnectionError):
            pass
        child.ready = False

    async def _relay(self, sender: _Child, news: asyncio.StreamReader) -> None:
        with contextlib.suppress(EOFError, ConnectionError):
            while line := await news.readuntil():
                for child in self._children - {sender}:
                    backlog = child.bus.transport.get_write_buffer_size()
                    if backlog < MAX_BACKLOG_BYTES and not child.bus.is_closing():
                        child.bus.write(line)

    async def _deal(self) -> None:
        while True:
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(self._listener)
            except OSError:  # out of descriptors, or the client has already gone
                await asyncio.sleep(0.1)
                continue
            with connection:
                while not self._hand_over(connection):
                    await asyncio.sleep(0.02)

    def _hand_over(self, connection: socket.socket) -> bool:
        def rank(child: _Child) -> tuple[bool, int, float]:
            # Until all are ready, one that is not answers, and so /readyz speaks for them all.
            preferred = child.ready == (self._started or self._stopping)
            return not preferred, child.handed + child.reported, child.last_handed

        for child in sorted(self._children, key=rank):
            with contextlib.suppress(OSError):
                socket.send_fds(child.door, [b"c"], [connection.fileno()])
                child.handed += 1
                child.last_handed = time.monotonic()
                return True
        return False
