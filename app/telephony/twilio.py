"""Twilio Media Streams: JSON messages that carry base64 µ-law, one track at a time."""

import binascii
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

from ..calls import Track
from .adapter import Adapter, ProtocolError, Start, Step, Stop
from .messages import read_fields, read_object, to_metadata
from .roles import Roles
from .timeline import Timeline

SAMPLE_RATE = 8000
SIDES = {"inbound": 0, "outbound": 1}


class _Format(BaseModel):
    encoding: Literal["audio/x-mulaw"]
    sampleRate: int = Field(ge=SAMPLE_RATE, le=SAMPLE_RATE)
    channels: int = Field(ge=1, le=1)


class _Start(BaseModel):
    callSid: str
    tracks: list[Literal["inbound", "outbound"]] = Field(min_length=1, max_length=2)
    mediaFormat: _Format
    customParameters: dict[str, Any] | None = None


class _Media(BaseModel):
    track: str
    timestamp: int = Field(ge=0, lt=2**40)  # milliseconds; Twilio sends it as a string
    payload: str


class Twilio(Adapter):
    source = "twilio"
    has_stop_message = True

    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._timelines: dict[str, Timeline] = {}

    def receive(self, message: str | bytes) -> Iterator[Step]:
        if isinstance(message, bytes):
            raise ProtocolError("expected a JSON text message, but got a binary one")
        fields = read_object(message)
        match fields.get("event"):
            case "media":
                yield from self._media(fields.get("media"))
            case "start":
                yield self._start(fields.get("start"))
            case "stop":
                yield from self.flush()
                yield Stop()
            case str():
                pass  # connected, dtmf, mark, and whatever Twilio adds
            case _:
                raise ProtocolError("the message names no event")

    def flush(self) -> Iterator[Step]:
        for timeline in self._timelines.values():
            yield from timeline.flush()

    def _start(self, fields: object) -> Start:
        if self._timelines:
            raise ProtocolError("start came twice")
        start = read_fields(_Start, fields, "start")
        parameters = start.customParameters or {}
        roles = self._roles.for_call(parameters)
        names = [name for name in SIDES if name in start.tracks]
        self._timelines = {name: Timeline(track, SAMPLE_RATE) for track, name in enumerate(names)}
        tracks = [Track(SAMPLE_RATE, "mulaw", (roles.side(SIDES[name]),)) for name in names]
        metadata = to_metadata({"call_sid": start.callSid, **parameters})
        return Start(metadata.pop("call_id", "") or start.callSid, tracks, metadata)

    def _media(self, fields: object) -> Iterator[Step]:
        if not self._timelines:
            raise ProtocolError("media came before start")
        media = read_fields(_Media, fields, "media")
        timeline = self._timelines.get(media.track)
        if timeline is None:
            raise ProtocolError("media.track is not one of start.tracks")
        try:
            samples = binascii.a2b_base64(media.payload, strict_mode=True)
        except ValueError:
            raise ProtocolError("media.payload is not base64") from None
        return timeline.place(media.timestamp * SAMPLE_RATE // 1000, samples)
