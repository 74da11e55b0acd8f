"""`/v1/events`: the events of one call or of all, for whoever is not sending the audio."""

import asyncio
import contextlib

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from ...core.errors import TimbrelError
from ..calls import CallRefused, metrics
from ..calls.subscribers import Subscription
from .errors import refuse
from .service import Admitted
from .sockets import accept, send

TYPES = ("call_started", "window", "turn", "alert", "summary", "call_ended")

router = APIRouter()


@router.websocket("/v1/events")
async def events(
    service: Admitted, websocket: WebSocket, call_id: str | None = None, types: str = ""
) -> None:
    await accept(websocket)
    subscribers = service.switchboard.subscribers
    wanted = {name.strip() for name in types.split(",")} - {""}
    try:
        service.switchboard.check_open()
        if sum(1 for _ in subscribers) >= service.settings.max_subscribers:
            raise CallRefused("overloaded", "the server has no room for another subscriber")
        if not wanted.issubset(TYPES):
            raise TimbrelError(f"types: choose from {', '.join(TYPES)}")
    except TimbrelError as error:
        metrics.REFUSALS.labels(error.code).inc()
        await refuse(websocket, error)
        return
    with subscribers.subscribe(call_id or None, wanted) as subscription:
        tasks = [
            asyncio.create_task(_forward(subscription, websocket, service.settings.idle_seconds)),
            asyncio.create_task(_until_closed(websocket)),
        ]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()


async def _forward(subscription: Subscription, websocket: WebSocket, patience: float) -> None:
    with contextlib.suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
        await send(websocket, {"type": "ready"})
        while True:
            text = await subscription.get()
            async with asyncio.timeout(patience):
                await websocket.send_text(text)


async def _until_closed(websocket: WebSocket) -> None:
    while (await websocket.receive())["type"] != "websocket.disconnect":
        pass
