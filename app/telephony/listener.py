"""The TCP listener for AudioSocket. The protocol has no authentication, so peers are listed."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import AsyncIterator
from ipaddress import ip_address, ip_network

from ..calls import Switchboard, metrics
from .audiosocket import AudioSocket
from .conduct import conduct
from .settings import TelephonySettings

log = logging.getLogger(__name__)

READ_BYTES = 65_536


class _TcpConnection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def receive(self, wanted: int) -> bytes | None:
        return await self._reader.read(READ_BYTES) or None

    async def send(self, message: str | bytes) -> None:
        assert isinstance(message, bytes)
        if not self._writer.is_closing():
            self._writer.write(message)


@contextlib.asynccontextmanager
async def listen(switchboard: Switchboard, settings: TelephonySettings) -> AsyncIterator[None]:
    """Accept calls for the length of the block. Every worker listens on the same port."""
    writers: set[asyncio.StreamWriter] = set()

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writers.add(writer)
        try:
            if _is_listed(writer.get_extra_info("peername"), settings):
                # The kernel also deals calls to a worker that is still loading its models.
                while not (switchboard.ready or switchboard.draining):
                    await asyncio.sleep(0.05)
                adapter = AudioSocket(settings.roles(AudioSocket.source))
                await conduct(switchboard, adapter, _TcpConnection(reader, writer))
        finally:
            writers.discard(writer)
            writer.close()

    server = await asyncio.start_server(
        answer,
        settings.audiosocket_host,
        settings.audiosocket_port,
        reuse_port=hasattr(socket, "SO_REUSEPORT"),
        backlog=socket.SOMAXCONN,
    )
    try:
        yield
    finally:
        server.close()
        for writer in writers:
            writer.close()


def _is_listed(peer: tuple[str, int] | None, settings: TelephonySettings) -> bool:
    if peer is None:  # gone already
        return False
    if any(ip_address(peer[0]) in ip_network(listed) for listed in settings.audiosocket_peers):
        return True
    metrics.REFUSALS.labels("unauthorized").inc()
    log.warning("refused AudioSocket from %s: it is not in TIMBREL_AUDIOSOCKET_PEERS", peer[0])
    return False
