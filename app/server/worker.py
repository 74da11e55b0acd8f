"""One serving process: alone on a listening socket, or handed connections by a supervisor."""

import asyncio
import contextlib
import gc
import logging
import signal
import socket
import sys
from pathlib import Path
from types import FrameType

import uvicorn

from ...core.errors import TimbrelError
from ..calls.links import LocalLink
from .application import create_app
from .listening import BACKLOG
from .logs import configure_logging
from .protocols import AudioWebSocketProtocol, GuardedHttpProtocol
from .service import Service
from .settings import Settings
from .supervisor import CANNOT_START, REPORT

log = logging.getLogger("timbrel.app.server.worker")

MAX_HEADER_BYTES = 64 << 10
MAX_MESSAGE_BYTES = 1 << 20


class Worker(uvicorn.Server):
    """Uvicorn's server, which drains calls before it closes their sockets."""

    def __init__(self, settings: Settings) -> None:
        app = create_app(settings)
        self.service: Service = app.state.service
        config = uvicorn.Config(
            app,
            http=GuardedHttpProtocol,
            h11_max_incomplete_event_size=MAX_HEADER_BYTES,
            ws=AudioWebSocketProtocol,
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,  # audio does not compress, and zlib holds 300 kB a call
            # A fast sender's pong waits behind its own audio, so only silence counts against it.
            ws_ping_timeout=None,
            lifespan="on",
            backlog=BACKLOG,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self._frozen = False
        self._grace = settings.drain_seconds

    def work(self, listeners: list[socket.socket]) -> int:
        """Serve until told to stop, and return the exit status."""
        # A frame that needs the event loop should not wait long for the scoring thread.
        sys.setswitchinterval(0.001)
        self.run(listeners)
        return CANNOT_START if self.service.failure else 0

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == signal.SIGINT:  # someone at a terminal, who does not want to wait
            self.force_exit = self.should_exit and not self._grace
            self._grace = 0
        self.should_exit = True

    async def on_tick(self, counter: int) -> bool:
        if self.service.switchboard.ready and not self._frozen:
            # Or every full collection would walk the libraries' objects, stalling all calls.
            gc.collect()
            gc.freeze()
            self._frozen = True
        return await super().on_tick(counter) or self.service.failure is not None

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self.service.drain(self._grace)
        await super().shutdown(sockets)


class SupervisedWorker(Worker):
    """Takes connections through `door`, and reports back how many it holds."""

    def __init__(self, settings: Settings, door: socket.socket, bus: socket.socket) -> None:
        super().__init__(settings)
        self._door = door
        self._taken = 0
        self._adoptions: set[asyncio.Task[None]] = set()
        self.service.links.append(LocalLink(bus))

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._door.setblocking(False)
        asyncio.get_running_loop().add_reader(self._door, self._take_connection)

    async def on_tick(self, counter: int) -> bool:
        leaving = await super().on_tick(counter)
        held = len(self.server_state.connections) + len(self._adoptions)
        ready = self.service.switchboard.ready and not leaving
        with contextlib.suppress(OSError):
            self._door.send(REPORT.pack(ready, held - self._taken))
        return leaving

    def _take_connection(self) -> None:
        try:
            byte, descriptors, _, _ = socket.recv_fds(self._door, 1, 1)
        except BlockingIOError:
            return
        except ConnectionError:
            byte, descriptors = b"", []
        if not byte:  # the supervisor has gone
            asyncio.get_running_loop().remove_reader(self._door)
            self.should_exit = True
        self._taken += len(byte)
        for descriptor in descriptors:
            adoption = asyncio.create_task(self._adopt(socket.socket(fileno=descriptor)))
            self._adoptions.add(adoption)
            adoption.add_done_callback(self._adoptions.discard)

    async def _adopt(self, connection: socket.socket) -> None:
        def protocol() -> asyncio.Protocol:
            return GuardedHttpProtocol(self.config, self.server_state, self.lifespan.state)

        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await asyncio.get_running_loop().connect_accepted_socket(protocol, connection)
        except OSError:
            connection.close()


def _main(door: str, bus: str, server_name: str, claims: str) -> int:
    settings = Settings()
    configure_logging(settings)
    try:
        worker = SupervisedWorker(settings, *(socket.socket(fileno=int(n)) for n in (door, bus)))
    except (TimbrelError, OSError) as error:
        log.error("%s", error)
        return CANNOT_START
    worker.service.server_name = server_name
    worker.service.switchboard.claims.folder = Path(claims)
    return worker.work([])


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
