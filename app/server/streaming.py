"""`/v1/stream`: raw audio in, the library's events out."""

import contextlib

import orjson
from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from ...core.audio.pcm import SAMPLE_RATE, check_format
from ...core.errors import TimbrelError
from ...core.events import Event
from ..calls import Channel, LiveCall, Track
from .errors import close_code, error_event
from .protocols import gatherer
from .service import Admitted
from .sockets import accept, finish, send

router = APIRouter()


@router.websocket("/v1/stream")
async def stream(
    service: Admitted,
    websocket: WebSocket,
    model: str | None = None,
    sample_rate: int = SAMPLE_RATE,
    encoding: str = "s16le",
    channels: int = 1,
    call_id: str | None = None,
) -> None:
    await accept(websocket)
    outbox: list[Event] = []
    try:
        check_format(sample_rate, encoding, channels)
        track = Track(sample_rate, encoding, tuple(map(Channel, range(channels))))
        async with service.switchboard.call(
            source="stream", tracks=[track], call_id=call_id, model=model, outbox=outbox
        ) as call:
            recognizer = service.switchboard.catalogue.get(model)
            ready = {
                "type": "ready",
                "call_id": call.call_id,
                "stream_id": call.stream_id,
                "model": recognizer.name,
                "labels": recognizer.labels,
                "sample_rate": sample_rate,
                "encoding": encoding,
                "channels": channels,
            }
            await send(websocket, ready)
            await _listen(websocket, call, outbox, gather=encoding != "f32le")
    except TimbrelError as error:
        await finish(websocket, [error_event(error), *outbox], close_code(error), error.code)
    except WebSocketDisconnect:
        pass
    else:
        await finish(websocket, outbox, 1000)


async def _listen(websocket: WebSocket, call: LiveCall, outbox: list[Event], gather: bool) -> None:
    """Until `stop`. Floats are not gathered, so that a NaN is reported as soon as it comes."""
    wake_at = gatherer(websocket)
    while True:
        if gather:
            wake_at(call.bytes_wanted())
        message = await websocket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect(message.get("code", 1005))
        if message.get("bytes") is None:
            check_stop(message["text"])
            return
        await call.audio(message["bytes"])
        while outbox:
            # A client may hang up while its audio is still queued; the summary should cover it.
            with contextlib.suppress(WebSocketDisconnect, RuntimeError):
                await send(websocket, outbox[0])
            del outbox[0]


def check_stop(text: str) -> None:
    with contextlib.suppress(ValueError, TypeError, KeyError):
        if orjson.loads(text)["type"] == "stop":
            return
    raise TimbrelError('expected binary audio or {"type":"stop"}, but other text came')
