"""The two ways that workers hear each other: through their supervisor, and through Redis."""

import asyncio
import contextlib
import logging
import math
import socket
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from ...core.errors import TimbrelError
from . import metrics

if TYPE_CHECKING:
    from redis.asyncio import Redis

log = logging.getLogger(__name__)

Receiver = Callable[["Link", bytes], None]

MAX_BACKLOG_BYTES = 32 << 20
REDIS_TIMEOUT_SECONDS = 5.0
REDIS_RETRY_SECONDS = 0.5
REDIS_BACKLOG = 500


class Link(Protocol):
    """Broadcasts one-line messages. It drops what it cannot send; the receivers notice."""

    is_local: bool
    up_since: float

    def send(self, message: bytes) -> None: ...

    async def run(self, receive: Receiver, report_gap: Callable[[], None]) -> None: ...


class LocalLink:
    """A socket to the supervisor, which repeats each line to the other workers."""

    is_local = True
    up_since = math.inf

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._writer: asyncio.StreamWriter | None = None

    def send(self, message: bytes) -> None:
        writer = self._writer
        if writer and writer.transport.get_write_buffer_size() < MAX_BACKLOG_BYTES:
            writer.write(message + b"\n")

    async def run(self, receive: Receiver, report_gap: Callable[[], None]) -> None:
        reader, writer = await asyncio.open_connection(
            sock=self._connection, limit=MAX_BACKLOG_BYTES
        )
        self._writer, self.up_since = writer, time.monotonic()
        try:
            with contextlib.suppress(ConnectionError):
                async for line in reader:
                    receive(self, line)
        finally:
            self._writer = None
            writer.close()


class RedisLink:
    """One Redis or Valkey channel. No event is stored there, and it reconnects by itself."""

    is_local = False

    def __init__(self, url: str, channel: str) -> None:
        try:
            from redis.asyncio.connection import parse_url
        except ImportError:
            raise TimbrelError("TIMBREL_REDIS_URL needs: pip install 'timbrel[redis]'") from None
        try:
            # Channels ignore the database number, which is how people keep deployments apart.
            self._channel = f"{channel}:{parse_url(url).get('db', 0)}"
        except ValueError:
            raise TimbrelError("TIMBREL_REDIS_URL must look like redis://host:6379/0") from None
        self._url = url
        self._client: Redis | None = None
        self._outgoing: asyncio.Queue[bytes] | None = None
        self.up_since = math.inf

    def send(self, message: bytes) -> None:
        if self._outgoing is not None and not self._outgoing.full():
            self._outgoing.put_nowait(message)

    async def claim(self, name: str, seconds: float) -> bool:
        """False only if Redis says that someone has claimed this name already."""
        from redis.exceptions import RedisError

        with contextlib.suppress(RedisError, OSError):
            if self._client is not None:
                async with asyncio.timeout(1):
                    key = f"{self._channel}:claim:{name}"
                    return bool(await self._client.set(key, 1, nx=True, ex=math.ceil(seconds)))
        return True

    async def run(self, receive: Receiver, report_gap: Callable[[], None]) -> None:
        from redis.asyncio import Redis
        from redis.exceptions import RedisError

        failing = False
        while True:
            try:
                async with Redis.from_url(self._url) as client:
                    await self._exchange(client, receive, report_gap if failing else None)
            except* (RedisError, OSError) as errors:
                if not failing or self.up_since < math.inf:
                    cause = repr(errors.exceptions[0])
                    log.warning("Redis is unreachable; scoring goes on", extra={"cause": cause})
                    report_gap()
                failing = True
            finally:
                self._client, self._outgoing, self.up_since = None, None, math.inf
                metrics.REDIS_CONNECTED.set(0)
            await asyncio.sleep(REDIS_RETRY_SECONDS)

    async def _exchange(
        self, client: "Redis", receive: Receiver, report_gap: Callable[[], None] | None
    ) -> None:
        async def publish(outgoing: asyncio.Queue[bytes]) -> None:
            while True:
                await client.publish(self._channel, await outgoing.get())

        loop = asyncio.get_running_loop()
        # Our own heartbeat comes back every second, so silence means a dead connection.
        async with (
            asyncio.timeout(REDIS_TIMEOUT_SECONDS) as silence,
            client.pubsub() as subscription,
            asyncio.TaskGroup() as tasks,
        ):
            await subscription.subscribe(self._channel)
            self._outgoing = asyncio.Queue(REDIS_BACKLOG)
            tasks.create_task(publish(self._outgoing))
            async for message in subscription.listen():
                silence.reschedule(loop.time() + REDIS_TIMEOUT_SECONDS)
                if message["type"] == "message":
                    receive(self, message["data"])
                elif message["type"] == "subscribe":
                    self._client, self.up_since = client, time.monotonic()
                    metrics.REDIS_CONNECTED.set(1)
                    log.info("connected to Redis")
                    if report_gap:
                        report_gap()
