"""Everything that one worker holds, and the order in which it starts and stops."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from ...core.alerts import DEFAULT_RULES, Rule, read_rules
from ...core.errors import TimbrelError
from ..calls import Switchboard, metrics
from ..calls.catalogue import Catalogue
from ..calls.links import Link, RedisLink
from ..calls.records import Directory
from ..telephony import Telephony
from ..webhooks import Webhooks
from .access import Access
from .settings import Settings, one_line_errors
from .uploads import Uploads

log = logging.getLogger(__name__)

WARM_UP_WAIT_SECONDS = 120
HAND_OVER_SECONDS = 1.0


class Service:
    """Made with the application, and started by its lifespan or its first request."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.access = Access(settings)
        catalogue = Catalogue(settings.models)
        self.switchboard = Switchboard(
            catalogue,
            Directory(settings.keep_calls, settings.keep_seconds),
            rules=_read_rules(settings, catalogue),
            max_streams=settings.max_streams,
            idle_seconds=settings.idle_seconds,
            max_call_seconds=settings.max_call_seconds,
        )
        self.uploads = Uploads(self.switchboard, settings)
        with one_line_errors():
            self.telephony = Telephony(self.switchboard, self.access)
            self._webhooks = Webhooks(self.switchboard)
        self.links: list[Link] = []
        if settings.redis_url:
            redis = RedisLink(settings.redis_url, settings.redis_channel)
            self.links.append(redis)
            self.switchboard.claims.redis = redis
        self.server_name: str | None = None
        self.failure: Exception | None = None
        self._warming: asyncio.Task[None] | None = None
        self._host_task: asyncio.Task[None] | None = None

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        board = self.switchboard
        board.draining = self.uploads.aborted = False
        async with contextlib.AsyncExitStack() as stack:
            stack.enter_context(board.scheduler.running())
            await stack.enter_async_context(self._webhooks.running())
            try:
                await stack.enter_async_context(self.telephony.running())
            except (TimbrelError, OSError) as error:
                self._fail("cannot listen for AudioSocket", error)
            self._warming = asyncio.create_task(self._warm_up())
            stack.callback(setattr, self, "_warming", None)
            stack.push_async_callback(
                _cancel,
                self._warming,
                asyncio.create_task(board.watch()),
                asyncio.create_task(board.sharing.run(self.links, self.server_name)),
            )
            stack.push_async_callback(self.drain, 0)
            yield

    async def ensure_running(self) -> None:
        """Start now if nobody has: an application mounted in another gets no lifespan."""
        if self._warming is None and (self._host_task is None or self._host_task.done()):
            self._host_task = asyncio.create_task(self._run_until_cancelled())
        while self._warming is None and self._host_task is not None:
            if self._host_task.done():
                return self._host_task.result()
            await asyncio.sleep(0.01)
        return None

    async def wait_for_models(self) -> None:
        if self._warming is not None and not self._warming.done():
            await asyncio.wait([self._warming], timeout=WARM_UP_WAIT_SECONDS)

    async def drain(self, grace: float) -> None:
        """Refuse new work, give the rest `grace` seconds, then end it and pass on the summaries."""
        board = self.switchboard
        if board.draining:
            return
        board.draining = True
        metrics.WORKERS.set(0)
        log.info("draining", extra={"streams": board.live_count})
        # Our subscribers also want the summaries of the other workers' calls.
        sharing = board.sharing
        await _wait_while(
            lambda: board.live_count or self.uploads.count or sharing.siblings_are_busy, grace
        )
        self.uploads.aborted = True
        await board.end_calls()
        sharing.flush()
        await asyncio.sleep(0.1 if self.links else 0)
        await _wait_while(
            lambda: sharing.siblings_are_busy or any(not s.is_empty for s in board.subscribers),
            HAND_OVER_SECONDS,
        )

    async def _run_until_cancelled(self) -> None:
        async with self.running():
            await asyncio.Event().wait()

    async def _warm_up(self) -> None:
        try:
            await asyncio.to_thread(self.switchboard.catalogue.load)
        except Exception as error:
            self._fail("cannot load the models", error)
        if self.failure is None:
            self.switchboard.ready = True
            metrics.WORKERS.set(not self.switchboard.draining)
            log.info("ready", extra={"model": self.switchboard.catalogue.default})

    def _fail(self, what: str, error: Exception) -> None:
        self.failure = error
        log.error("%s: %s", what, error, exc_info=not isinstance(error, TimbrelError | OSError))


async def _wait_while(condition: Callable[[], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.02)


async def _cancel(*tasks: asyncio.Task[None]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


def _read_rules(settings: Settings, catalogue: Catalogue) -> tuple[Rule, ...]:
    if settings.rules is None:
        return DEFAULT_RULES
    rules = read_rules(settings.rules)
    labels = {label for model in catalogue.described for label in model["labels"]}
    for rule in rules:
        if not rule.applies_to(labels):
            raise TimbrelError(
                f"{settings.rules}: rule {rule.name!r} could never fire: "
                f"no served model has the label {rule.measure!r}"
            )
    return rules


async def _service(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


async def _admitted(connection: HTTPConnection) -> Service:
    service = await _service(connection)
    service.access.check(connection)
    return service


# A route names one of these to get the service, with or without the check of the caller's key.
Open = Annotated[Service, Depends(_service)]
Admitted = Annotated[Service, Depends(_admitted)]
