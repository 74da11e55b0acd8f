"""Asterisk's AudioSocket: frames of a kind, a big-endian length and a payload, over TCP."""

import logging
import struct
import uuid
from collections.abc import Iterator

from ...core.errors import TimbrelError
from ..calls import Track
from .adapter import Adapter, Audio, ProtocolError, Reply, Start, Step, Stop
from .asterisk import SLIN_RATES
from .roles import Roles

log = logging.getLogger(__name__)

_HEADER = struct.Struct(">BH")
_HANG_UP, _UUID, _DTMF, _ERROR = 0x00, 0x01, 0x03, 0xFF
_RATES = dict(enumerate(SLIN_RATES, start=0x10))
_G711_FRAME_BYTES = 160


class AudioSocket(Adapter):
    """Takes the byte stream in pieces of any size."""

    source = "audiosocket"

    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._unread = bytearray()
        self._call_id: str | None = None
        self._audio_kind: int | None = None

    def receive(self, message: str | bytes) -> Iterator[Step]:
        assert isinstance(message, bytes)
        self._unread += message
        while len(self._unread) >= _HEADER.size:
            kind, length = _HEADER.unpack_from(self._unread)
            self._check_header(kind, length)
            end = _HEADER.size + length
            if len(self._unread) < end:
                return
            payload = bytes(self._unread[_HEADER.size : end])
            del self._unread[:end]
            if kind in _RATES:
                if self._audio_kind is None:
                    yield self._start(kind, length)
                yield Audio(payload)
            elif kind == _UUID:
                self._call_id = str(uuid.UUID(bytes=payload))
            elif kind == _HANG_UP:
                yield Stop()
                return

    def flush(self) -> Iterator[Step]:
        if self._unread:
            raise ProtocolError("the connection closed in the middle of a frame")
        return iter(())

    def farewell(self, error: TimbrelError | None) -> Reply | None:
        return Reply(_HEADER.pack(_HANG_UP, 0)) if error else None

    def _check_header(self, kind: int, length: int) -> None:
        """Refuse a frame before waiting for its payload, which other protocols never send."""
        if kind == _ERROR:
            raise ProtocolError("Asterisk reported an error")
        if self._call_id is None:
            if kind != _HANG_UP and (kind, length) != (_UUID, 16):
                raise ProtocolError("the first frame must be the call's UUID, in 16 bytes")
        elif kind in _RATES:
            if length % 2:
                raise ProtocolError("an audio frame ends in the middle of a sample")
            if self._audio_kind not in (None, kind):
                raise ProtocolError("the sample rate changed during the call")
        elif kind not in (_HANG_UP, _DTMF):
            raise ProtocolError(f"expected audio, DTMF or hang-up, but got a frame of kind {kind}")

    def _start(self, kind: int, length: int) -> Start:
        """The call starts with its first audio, which is what states the sample rate."""
        if length == _G711_FRAME_BYTES:
            log.warning(
                "160-byte frames are probably G.711 labelled as linear audio, which cannot be "
                "scored: add /c(slin) to the dial string",
                extra={"call_id": self._call_id},
            )
        self._audio_kind = kind
        return Start(self._call_id, [Track(_RATES[kind], "s16le", (self._roles.side(0),))])
