"""Uvicorn's protocols, with a short cut for audio frames and limits on request headers."""

import asyncio
import socket
import sys
from collections.abc import Callable
from typing import Any, cast

from fastapi import WebSocket
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import apply_mask  # type: ignore[attr-defined]
from websockets.http11 import Request

GATHER_EXTENSION = "timbrel.gather"
GATHER_SECONDS = 0.5
# With this many connections, the kernel holds a step's frames and wakes us once for them all.
# A ping or `stop` may then wait up to GATHER_SECONDS, so a quiet server does not do it.
BUSY_CONNECTIONS = 64
MAX_HELD_BYTES = 16 << 10
# Hours of events, for a caller that sends all its audio before it reads any.
MAX_UNREAD_BYTES = 8 << 20
HEADER_SECONDS = 10.0

_FINAL, _TEXT, _BINARY, _CONTROL, _MASKED = 0x80, 0x01, 0x02, 0x08, 0x80


def gatherer(websocket: WebSocket) -> Callable[[int], None]:
    """A function that asks for binary messages joined until they reach a size, or stop coming.

    Under another server it does nothing, and they come one by one.
    """
    extension = websocket.scope.get("extensions", {}).get(GATHER_EXTENSION)
    return cast(Callable[[int], None], extension["wake_at"]) if extension else lambda size: None


class AudioWebSocketProtocol(WebSocketsSansIOProtocol):
    """Reads plain, whole data frames itself, and leaves every other frame to `websockets`.

    A call sends 50 small frames a second. Parsing each one generically, pausing the socket and
    waking a task for it would cost more than scoring the audio.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._partial_header = b""
        self._owed = 0  # the rest of a frame that `websockets` has begun
        self._fragmented = False
        self._gathered = bytearray()
        self._wake_at = 0
        self._low_water = 1
        self._gather_timer: asyncio.TimerHandle | None = None

    def handle_connect(self, event: Request) -> None:
        super().handle_connect(event)
        if not self.close_sent:
            self.scope["extensions"][GATHER_EXTENSION] = {"wake_at": self._set_wake_at}

    def data_received(self, data: bytes) -> None:
        if not self.handshake_initiated:
            super().data_received(data)
            return
        if self._partial_header:
            data, self._partial_header = self._partial_header + data, b""
        position = self._pass_on(data, 0, self._owed) if self._owed else 0
        size = len(data)
        while position < size and not self.transport.is_closing():
            # RFC 6455, section 5.2. A frame without a mask is an error that `websockets` reports.
            second = data[position + 1] if position + 1 < size else _MASKED
            length = second & 0x7F
            mask = position + (2 if length < 126 else 4 if length == 126 else 10)
            start = mask + 4 if second & _MASKED else mask
            if start > size:
                self._partial_header = data[position:]
                break
            if length >= 126:
                length = int.from_bytes(data[position + 2 : mask])
            first, end = data[position], start + length
            plain = second & _MASKED and end <= size and not (self._fragmented or self.close_sent)
            if plain and first == _FINAL | _BINARY and length <= self.config.ws_max_size:
                self._gathered += apply_mask(data[start:end], data[mask:start])
                if len(self._gathered) >= self._wake_at:
                    self._release(force=not self._wake_at)
            elif not (plain and first == _FINAL | _TEXT and self._take_text(data, mask, end)):
                if not first & _CONTROL:
                    self._fragmented = not first & _FINAL
                end = self._pass_on(data, position, end - position)
            position = end
        self._await_more()

    def handle_ping(self) -> None:
        # Pongs are written whether or not the peer reads them.
        if self.transport.get_write_buffer_size() > 2 * MAX_UNREAD_BYTES:
            self.transport.abort()
        else:
            super().handle_ping()

    def connection_lost(self, exc: Exception | None) -> None:
        self._release()
        super().connection_lost(exc)

    def _take_text(self, data: bytes, mask: int, end: int) -> bool:
        payload = apply_mask(data[mask + 4 : end], data[mask : mask + 4])
        if not payload.isascii() or len(payload) > self.config.ws_max_size:
            return False
        self._release()
        self._enqueue({"type": "websocket.receive", "text": payload.decode()})
        return True

    def _pass_on(self, data: bytes, position: int, count: int) -> int:
        self._release()
        piece = data[position : position + count]
        self._owed = count - len(piece)
        super().data_received(piece)
        return position + len(piece)

    def _set_wake_at(self, size: int) -> None:
        if not self._wake_at and not self.transport.is_closing():
            self.transport.set_write_buffer_limits(MAX_UNREAD_BYTES)
        self._wake_at = size
        if len(self._gathered) >= size:
            self._release()
        self._await_more()

    def _await_more(self) -> None:
        between_messages = not (self._owed or self._partial_header or self._fragmented)
        hold = between_messages and len(self.connections) >= BUSY_CONNECTIONS
        self._set_low_water(min(self._wake_at - len(self._gathered), MAX_HELD_BYTES) if hold else 1)
        if (self._gathered or self._low_water > 1) and self._gather_timer is None:
            self._gather_timer = self.loop.call_later(GATHER_SECONDS, self._stop_gathering)

    def _stop_gathering(self) -> None:
        self._set_low_water(1)
        self._release()

    def _set_low_water(self, size: int) -> None:
        size = max(1, size)
        if size != self._low_water and sys.platform == "linux" and not self.transport.is_closing():
            self._low_water = size
            connection = self.transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)

    def _release(self, force: bool = False) -> None:
        if self._gather_timer is not None:
            self._gather_timer.cancel()
            self._gather_timer = None
        if self._gathered or force:
            self._enqueue({"type": "websocket.receive", "bytes": bytes(self._gathered)})
            self._gathered.clear()

    def _enqueue(self, message: Any) -> None:
        self.queue.put_nowait(message)
        # A second waiting message means that the sender is ahead of us.
        if self.queue.qsize() >= 2 and not self.read_paused and not self.disconnected:
            self.read_paused = True
            self.transport.pause_reading()


class GuardedHttpProtocol(H11Protocol):
    """Closes a connection that lingers between requests.

    That covers headers that trickle in, and the unread body of a request that was refused.
    """

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def handle_events(self) -> None:
        super().handle_events()
        upgraded = self not in self.connections
        if upgraded or (self.cycle is not None and not self.cycle.response_complete):
            self._stop_waiting()
        else:
            self._await_request()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def _await_request(self) -> None:
        if self._deadline is None:
            self._deadline = self.loop.call_later(HEADER_SECONDS, self.transport.close)

    def _stop_waiting(self) -> None:
        if self._deadline is not None:
            self._deadline.cancel()
            self._deadline = None
