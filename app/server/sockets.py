"""Opening and closing the service's own WebSockets."""

import asyncio
import contextlib
from collections.abc import Iterable

import orjson
from fastapi import WebSocket, WebSocketDisconnect

SUBPROTOCOL = "timbrel"
FAREWELL_SECONDS = 2.0


async def accept(websocket: WebSocket) -> None:
    # A browser that offers subprotocols, as it must to present a key, fails unless one is chosen.
    offered = websocket.scope.get("subprotocols", ())
    await websocket.accept(SUBPROTOCOL if SUBPROTOCOL in offered else None)


async def send(websocket: WebSocket, event: object) -> None:
    await websocket.send_text(orjson.dumps(event).decode())


async def finish(
    websocket: WebSocket, events: Iterable[object], code: int, reason: str = ""
) -> None:
    """Send the last events and close, unless the client has gone or does not read."""
    with contextlib.suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
        async with asyncio.timeout(FAREWELL_SECONDS):
            for event in events:
                await send(websocket, event)
            await websocket.close(code, reason)
