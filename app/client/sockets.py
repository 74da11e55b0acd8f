"""The client's WebSockets: opening one, reading its events, and sending audio beside the reads."""

import json
import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from ...core.errors import FormatError
from .errors import ServerError, refusal

MESSAGE_BYTES = 1 << 16  # well under the server's limit for one message

# At DEBUG, websockets would log the key and the audio.
_logger = logging.getLogger(__name__)
_logger.setLevel(logging.INFO)


@contextmanager
def open_socket(
    url: str, headers: dict[str, str], timeout: float, backlog: int | None
) -> Iterator[ClientConnection]:
    """A socket on which the server has said `ready`. Up to `backlog` events wait to be read."""
    with ExitStack() as stack:
        try:
            opening = connect(
                url,
                additional_headers=headers,
                open_timeout=timeout,
                close_timeout=1,
                compression=None,
                max_queue=backlog,
                logger=_logger,
            )
            socket = stack.enter_context(opening)
            greeting = json.loads(socket.recv(timeout))
        except InvalidStatus as error:
            raise refusal(error.response.status_code, error.response.body) from None
        except (OSError, WebSocketException) as error:
            raise ConnectionError(f"cannot reach {url.partition('?')[0]}: {error}") from error
        if greeting["type"] == "error":
            raise ServerError(greeting["message"], greeting["code"])
        yield socket


def read_events(socket: ClientConnection, last: str | None = None) -> Iterator[Any]:
    """Events up to the one of type `last`. An `error` is raised after the results that trail it."""
    failure: Exception | None = None
    try:
        while True:
            event = json.loads(socket.recv())
            if event["type"] == "error":
                failure = ServerError(event["message"], event["code"])
                continue
            yield event
            if event["type"] == last:
                break
    except ConnectionClosed as closed:
        failure = failure or ConnectionError(f"the connection to the server was lost: {closed}")
    if failure:
        raise failure


class Sender(threading.Thread):
    """Sends audio, then `stop`. In a thread, so that neither side waits for the other to read."""

    def __init__(self, socket: ClientConnection, chunks: Iterable[bytes]) -> None:
        super().__init__(daemon=True)
        self._socket = socket
        self._chunks = chunks
        self.failure: Exception | None = None

    def run(self) -> None:
        try:
            for chunk in self._chunks:
                if not isinstance(
                    chunk, bytes | bytearray
                ):  # an array's type may not be the encoding
                    raise FormatError(f"audio chunks must be bytes, not {type(chunk).__name__}")
                if not self._send(chunk):
                    return  # the reading side reports why
        except Exception as error:
            self.failure = error
        with suppress(ConnectionClosed):
            self._socket.send('{"type":"stop"}')

    def _send(self, chunk: bytes) -> bool:
        try:
            for start in range(0, len(chunk), MESSAGE_BYTES):
                self._socket.send(chunk[start : start + MESSAGE_BYTES])
        except ConnectionClosed:
            return False
        return True
