"""Delivery to one address, with bounded retries. A slow address delays no other, and no call."""

import asyncio
import contextlib
import logging
import random

import httpx

from ..calls import metrics
from .message import Message
from .settings import WebhookSettings, signing_key

log = logging.getLogger(__name__)

CONCURRENT_REQUESTS = 32
BACKOFF = 4
MAX_WAIT_SECONDS = 3600
_GONE = 410


class Endpoint:
    def __init__(self, url: str, client: httpx.AsyncClient, settings: WebhookSettings) -> None:
        self._url = httpx.URL(url)
        self._client = client
        self._settings = settings
        self._key = signing_key(settings.webhook_secret)
        self._slots = asyncio.Semaphore(CONCURRENT_REQUESTS)
        self._closing = asyncio.Event()
        self._pending: dict[asyncio.Task[None], Message] = {}

    def post(self, message: Message) -> None:
        if len(self._pending) >= self._settings.webhook_max_pending:
            # A fresh alert is worth more than the message that has been failing longest.
            self._abandon(next(iter(self._pending)), "queue_full")
        task = asyncio.create_task(self._deliver(message))
        self._pending[task] = message
        task.add_done_callback(lambda done: self._pending.pop(done, None))

    async def close(self, seconds: float) -> None:
        """Give every pending message one more attempt now, and wait at most `seconds`."""
        self._closing.set()
        if self._pending:
            _, unfinished = await asyncio.wait(self._pending, timeout=seconds)
            for task in unfinished:
                self._abandon(task, "shutdown")
            await asyncio.gather(*unfinished, return_exceptions=True)

    async def _deliver(self, message: Message) -> None:
        wait = self._settings.webhook_retry_seconds
        for attempts_left in reversed(range(self._settings.webhook_attempts)):
            last = not attempts_left or self._closing.is_set()
            if await self._attempt(message):
                return
            if last:
                break
            with contextlib.suppress(TimeoutError):
                # Jitter, so that a receiver that comes back is not met by every retry at once.
                async with asyncio.timeout(wait * random.uniform(0.8, 1.2)):
                    await self._closing.wait()
            wait = min(wait * BACKOFF, MAX_WAIT_SECONDS)
        self._lose(message, "shutdown" if attempts_left else "gave_up")

    async def _attempt(self, message: Message) -> bool:
        """Whether the matter is closed. The answer's body is never read, nor a redirect taken."""
        try:
            async with (
                self._slots,
                asyncio.timeout(self._settings.webhook_timeout_seconds),
                self._client.stream(
                    "POST", self._url, content=message.body, headers=message.headers(self._key)
                ) as response,
            ):
                pass
        except TimeoutError:
            self._report(logging.WARNING, "a webhook timed out", message, "timeout")
        except (httpx.HTTPError, OSError) as error:
            text = f"a webhook failed: {type(error).__name__} {error}"
            self._report(logging.WARNING, text, message, "connection")
        else:
            if response.is_success:
                metrics.WEBHOOK_DELIVERIES.inc()
                return True
            text = f"a webhook was answered with {response.status_code}"
            self._report(logging.WARNING, text, message, "status")
            if response.status_code == _GONE:
                self._lose(message, "gave_up")
                return True
        return False

    def _abandon(self, task: asyncio.Task[None], reason: str) -> None:
        message = self._pending.pop(task, None)
        if task.cancel() and message:
            self._lose(message, reason)

    def _lose(self, message: Message, reason: str) -> None:
        self._report(logging.ERROR, "a webhook was not delivered", message, reason)

    def _report(self, level: int, text: str, message: Message, reason: str) -> None:
        metrics.WEBHOOK_FAILURES.labels(reason).inc()
        # The host alone: the rest of a webhook's URL is often its secret.
        details = {"host": self._url.netloc.decode(), "reason": reason, "webhook_id": message.id}
        log.log(level, "%s", text, extra={"call_id": message.call_id, **details})
