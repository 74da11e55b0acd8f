"""Hands this worker's alerts and summaries to every configured address."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

import httpx

from ..calls import Switchboard
from ..calls.records import CallEvent
from .endpoint import Endpoint
from .message import Message
from .settings import WebhookSettings

FLUSH_SECONDS = 3.0


class Webhooks:
    """Hold `running()` for as long as calls may end. Leaving it sends what is pending."""

    def __init__(self, switchboard: Switchboard, settings: WebhookSettings | None = None) -> None:
        self._switchboard = switchboard
        self._settings = settings or WebhookSettings()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        urls = self._settings.webhook_urls
        if not urls:
            yield
            return
        # Each endpoint bounds its own requests, in number and in time.
        client = httpx.AsyncClient(timeout=None, limits=httpx.Limits(max_connections=None))
        endpoints = [Endpoint(url, client, self._settings) for url in urls]
        hidden = [httpx.URL(url).netloc for url in urls]

        def post(event: CallEvent) -> None:
            if event["type"] in self._settings.webhook_events:
                message = Message.of(event)
                for endpoint in endpoints:
                    endpoint.post(message)

        def names_no_webhook(record: logging.LogRecord) -> bool:
            """httpx logs whole URLs, wherever an application that embeds us logs at INFO."""
            return not any(getattr(arg, "netloc", None) in hidden for arg in record.args or ())

        self._switchboard.listeners.append(post)
        logging.getLogger("httpx").addFilter(names_no_webhook)
        try:
            yield
        finally:
            self._switchboard.listeners.remove(post)
            await asyncio.gather(*(endpoint.close(FLUSH_SECONDS) for endpoint in endpoints))
            await client.aclose()
            logging.getLogger("httpx").removeFilter(names_no_webhook)
