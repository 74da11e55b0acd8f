"""One method for each part of the public API."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Self
from urllib.parse import quote, urlencode

import httpx

from ...core.errors import TimbrelError
from .errors import refusal
from .sockets import Sender, open_socket, read_events

if TYPE_CHECKING:  # at run time these would bring in NumPy and the server
    from websockets.sync.client import ClientConnection

    from ...core.audio.pcm import Encoding
    from ...core.events import Analysis, Event
    from ...models import ModelInfo
    from ..calls.records import Call, CallDetail, CallEvent

DEFAULT_URL = "http://127.0.0.1:8000"
EVENTS_BACKLOG = 1024  # past this, the server drops events and sends `missed`


class Client:
    """A Timbrel server at `url`, which includes the prefix where it is mounted under one.

    Refusals raise `ServerError`; a server that cannot be reached, or is lost, `ConnectionError`.
    `timeout` bounds each wait for the server in seconds, except the wait for an analysis.
    """

    def __init__(
        self, url: str = DEFAULT_URL, api_key: str | None = None, *, timeout: float = 30
    ) -> None:
        self.url = _checked_url(url)
        api_key = (api_key or "").strip()
        if not (api_key.isascii() and api_key.isprintable()):
            raise TimbrelError("an API key holds only printable ASCII characters")
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._timeout = timeout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if http := vars(self).pop("_http", None):
            http.close()

    def models(self) -> list[ModelInfo]:
        models: list[ModelInfo] = self._request("GET", "/v1/models")["models"]
        return models

    def analyze(
        self, recording: str | os.PathLike[str] | BinaryIO | bytes, *, model: str | None = None
    ) -> Analysis:
        """Analyse an audio file, given as a path, an open file or its bytes."""
        if isinstance(recording, str | os.PathLike):
            with open(recording, "rb") as file:
                return {**self.analyze(file, model=model), "source": os.fspath(recording)}
        analysis: Analysis = self._request(
            "POST",
            "/v1/analyze" + _query(model=model),
            content=recording if isinstance(recording, bytes) else _blocks(recording),
            timeout=httpx.Timeout(self._timeout, read=None),  # long calls queue behind live ones
        )
        return analysis

    def stream(
        self,
        audio: Iterable[bytes] | bytes,
        *,
        sample_rate: int = 8000,
        encoding: Encoding = "s16le",
        channels: int = 1,
        model: str | None = None,
        call_id: str | None = None,
    ) -> Generator[Event, None, None]:
        """Send raw audio, and yield each event as it arrives, the summary last.

        `audio` is read in a background thread, so it may block, as a microphone does.
        If it raises, the events of the audio so far come first, and then its exception.
        """
        query = _query(
            sample_rate=sample_rate,
            encoding=encoding,
            channels=channels,
            model=model,
            call_id=call_id,
        )
        # No bound on unread events: they are far smaller than the audio, and none may be lost.
        with self._socket("/v1/stream" + query, backlog=None) as socket:
            sender = Sender(socket, [audio] if isinstance(audio, bytes | bytearray) else audio)
            sender.start()
            yield from read_events(socket, last="summary")
        if sender.failure:
            raise sender.failure

    def calls(self, state: Literal["live", "ended"] | None = None, limit: int = 500) -> list[Call]:
        """Live calls, the most heated first, then those that ended recently."""
        path = "/v1/calls" + _query(state=state, limit=limit)
        calls: list[Call] = self._request("GET", path)["calls"]
        return calls

    def call(self, call_id: str) -> CallDetail:
        call: CallDetail = self._request("GET", "/v1/calls/" + quote(call_id, safe=""))
        return call

    @contextmanager
    def events(
        self, call_id: str | None = None, *, types: Iterable[str] = ()
    ) -> Iterator[Iterator[CallEvent]]:
        """Subscribe to one call or to all. Events are collected from the moment of entering."""
        wanted = types if isinstance(types, str) else ",".join(types)
        path = "/v1/events" + _query(call_id=call_id, types=wanted or None)
        with self._socket(path, EVENTS_BACKLOG) as socket:
            yield read_events(socket)

    @cached_property
    def _http(self) -> httpx.Client:
        return httpx.Client(headers=self._headers, timeout=self._timeout)

    def _request(self, method: str, path: str, **options: Any) -> Any:
        try:
            response = self._http.request(method, self.url + path, **options)
        except httpx.TransportError as error:
            raise ConnectionError(f"cannot reach {self.url}: {error}") from error
        if not response.is_success or response.headers.get("content-type") != "application/json":
            raise refusal(response.status_code, response.content)
        return response.json()

    def _socket(self, path: str, backlog: int | None) -> AbstractContextManager[ClientConnection]:
        url = "ws" + self.url.removeprefix("http") + path
        return open_socket(url, self._headers, self._timeout, backlog)


def _checked_url(text: str) -> str:
    mistake = TimbrelError(f"the URL must look like {DEFAULT_URL}, with no query or password")
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        raise mistake from None
    if url.scheme not in ("http", "https") or not url.host or url.query or url.userinfo:
        raise mistake
    if (url.port or 0) > 65535:
        raise mistake
    return str(url.copy_with(fragment=None)).rstrip("/")  # the console's address will do


def _query(**parameters: str | int | None) -> str:
    return "?" + urlencode({name: value for name, value in parameters.items() if value is not None})


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """The rest of a file, which may be a pipe of unknown length."""
    while block := file.read(1 << 18):
        yield block
