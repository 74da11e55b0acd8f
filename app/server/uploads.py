"""Uploaded recordings: held in memory only, and scored in the time that live calls leave."""

import asyncio
import contextlib
import io
import sys
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import orjson
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from ...core import Recognizer
from ...core.errors import AudioError, LimitError, TimbrelError
from ..calls import CallRefused, Switchboard, metrics
from ..calls.switchboard import DRAINING
from .errors import RequestError
from .settings import Settings

MAX_UPLOADS = 256
# Analyses take turns on one core; several at once only keep a clip from waiting behind an hour.
MAX_ANALYSES = 16
# Below the rate of compressed speech, so that a recording may be sent as it is made.
MIN_BYTES_PER_SECOND = 1000


class _InMemoryParser(MultiPartParser):
    spool_max_size = sys.maxsize


class Uploads:
    """One worker's uploads. Together they hold at most twice the largest allowed."""

    def __init__(self, switchboard: Switchboard, settings: Settings) -> None:
        self._switchboard = switchboard
        self._settings = settings
        self._threads = ThreadPoolExecutor(MAX_ANALYSES, "timbrel-upload")
        self._bytes_held = 0
        self.count = 0
        self.aborted = False

    async def analyze(self, request: Request, model: str | None) -> bytes:
        """The analysis of a request's recording, as JSON."""
        try:
            self._switchboard.check_open()
            recognizer = self._switchboard.catalogue.get(model)
            async with self._receive(request) as (file, name):
                return await self._analyze_while_wanted(request, recognizer, file, name)
        except ClientDisconnect:
            raise TimbrelError("the client has gone") from None
        except (CallRefused, LimitError, RequestError) as refusal:
            metrics.REFUSALS.labels(refusal.code).inc()
            raise

    @contextlib.asynccontextmanager
    async def _receive(self, request: Request) -> AsyncIterator[tuple[BinaryIO, str | None]]:
        received = 0

        async def chunks() -> AsyncGenerator[bytes, None]:
            nonlocal received
            async for chunk in self._paced(request):
                received += len(chunk)
                self._bytes_held += len(chunk)
                self._check_size(received)
                if self._bytes_held > 2 * self._settings.max_upload_bytes:
                    raise CallRefused("overloaded", "the server has no room for another upload")
                yield chunk

        self._check_size(int(request.headers.get("content-length", 0)))
        if self.count >= MAX_UPLOADS:
            raise CallRefused("overloaded", "the server has no room for another upload")
        self.count += 1
        try:
            multipart = request.headers.get("content-type", "").lower().startswith("multipart/")
            file, name = await (_form_file(request, chunks()) if multipart else _body(chunks()))
            with file:
                if not file.read(1):
                    raise AudioError("the upload is empty")
                file.seek(0)
                yield file, name
        finally:
            self.count -= 1
            self._bytes_held -= received

    async def _paced(self, request: Request) -> AsyncIterator[bytes]:
        """The body, so long as it neither stalls nor trickles."""
        idle = allowance = self._settings.idle_seconds
        stream = request.stream()
        while True:
            asked = time.monotonic()
            try:
                async with asyncio.timeout(allowance):
                    chunk = await anext(stream, None)
            except TimeoutError:
                raise RequestError("timeout", "the upload stalled or came too slowly") from None
            if self.aborted:
                raise CallRefused(*DRAINING)
            if chunk is None:
                return
            earned = len(chunk) / MIN_BYTES_PER_SECOND - (time.monotonic() - asked)
            allowance = min(idle, allowance + earned)
            yield chunk

    def _check_size(self, size: int) -> None:
        if size > (limit := self._settings.max_upload_bytes):
            raise LimitError(f"the upload is larger than the limit of {limit:,} bytes")

    async def _analyze_while_wanted(
        self, request: Request, recognizer: Recognizer, file: BinaryIO, name: str | None
    ) -> bytes:
        unwanted = threading.Event()

        def check_wanted() -> None:
            if self.aborted:
                raise CallRefused(*DRAINING)
            if unwanted.is_set():
                raise ClientDisconnect

        # The body has been read, so the next message can only say that the client has gone.
        hang_up = asyncio.ensure_future(request.receive())
        hang_up.add_done_callback(lambda _: unwanted.set())
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._threads, self._analyze, recognizer, file, name, check_wanted
            )
        finally:
            hang_up.cancel()

    def _analyze(
        self, recognizer: Recognizer, file: BinaryIO, name: str | None, check: Callable[[], None]
    ) -> bytes:
        check()
        with self._switchboard.scheduler.taking_turns() as give_way:
            analysis = recognizer.analyze(
                file,
                rules=self._switchboard.rules,
                max_seconds=self._settings.max_upload_seconds,
                progress=lambda *_: (check(), give_way()),  # type: ignore[func-returns-value]
            )
        metrics.ANALYSES.inc()
        return orjson.dumps(analysis | {"source": name})


async def _body(chunks: AsyncIterator[bytes]) -> tuple[BinaryIO, None]:
    file = io.BytesIO()
    async for chunk in chunks:
        file.write(chunk)
    file.seek(0)
    return file, None


async def _form_file(
    request: Request, chunks: AsyncGenerator[bytes, None]
) -> tuple[BinaryIO, str | None]:
    try:
        form = await _InMemoryParser(request.headers, chunks, max_files=1, max_fields=16).parse()
    except MultiPartException as error:
        raise TimbrelError(f"the form is not valid: {error.message}") from None
    upload = form.get("file")
    if not isinstance(upload, UploadFile):
        raise TimbrelError("the form needs the recording as a file in the field 'file'")
    if "model" in form:
        raise TimbrelError("name the model in the URL (?model=), not in the form")
    return upload.file, upload.filename or None
