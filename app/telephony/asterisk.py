"""Asterisk's chan_websocket: MEDIA_START, as JSON or plain text, then bare mono audio."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from ...core.errors import FormatError
from ..calls import Track
from .adapter import Adapter, Audio, ProtocolError, Start, Step
from .messages import check_length, read_fields, read_object, to_metadata
from .roles import Roles

SLIN_RATES = (8000, 12000, 16000, 24000, 32000, 44100, 48000, 96000, 192000)
_FORMATS = {
    "ulaw": (8000, "mulaw"),
    "alaw": (8000, "alaw"),
    "slin": (8000, "s16le"),
    **{f"slin{rate // 1000}": (rate, "s16le") for rate in SLIN_RATES},
}


class _MediaStart(BaseModel):
    format: str
    channel_id: str | None = None


class Asterisk(Adapter):
    source = "asterisk"
    unframed = True

    def __init__(self, roles: Roles, query: Mapping[str, str]) -> None:
        self._roles = roles
        self._query = query
        self._started = False

    def receive(self, message: str | bytes) -> Iterator[Step]:
        if isinstance(message, bytes):
            if not self._started:
                raise ProtocolError("audio came before MEDIA_START")
            yield Audio(message)
            return
        fields = _read_event(message)
        if fields.get("event") == "MEDIA_START":
            yield self._start(read_fields(_MediaStart, fields, "MEDIA_START"))
        elif not self._started:
            raise ProtocolError("the first message must be MEDIA_START")

    def _start(self, start: _MediaStart) -> Start:
        if self._started:
            raise ProtocolError("MEDIA_START came twice")
        if start.format not in _FORMATS:
            raise FormatError(
                f"cannot take the codec {start.format[:16]!r}; dial with c(ulaw) or c(slin)"
            )
        track = Track(*_FORMATS[start.format], (self._roles.for_call(self._query).side(0),))
        self._started = True
        metadata = to_metadata(self._query)
        return Start(metadata.pop("call_id", "") or start.channel_id, [track], metadata)


def _read_event(text: str) -> dict[str, Any]:
    """JSON, or the plain form: the event's name, then `key:value` words."""
    if text.lstrip().startswith("{"):
        return read_object(text)
    check_length(text)
    event, *words = text.split() or [""]
    pairs = (word.partition(":") for word in words)
    return {**{key: value for key, _, value in pairs}, "event": event}
