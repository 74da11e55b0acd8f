"""Genesys Cloud AudioHook, version 2: numbered JSON messages around binary µ-law."""

import logging
from collections.abc import Iterator
from enum import Enum, auto
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, Field, StrictInt

from ...core.errors import TimbrelError
from ..calls import Channel, Track
from .adapter import Adapter, Audio, Gap, KeepAlive, ProtocolError, Reply, Start, Step, Stop
from .messages import read_fields, read_object, to_metadata
from .roles import Roles

log = logging.getLogger(__name__)

SAMPLE_RATE = 8000
SIDES = {"external": 0, "internal": 1}
PROBE_ID = "00000000-0000-0000-0000-000000000000"
_LAYOUTS = (["external"], ["internal"], ["external", "internal"], ["internal", "external"])

Duration = Annotated[str, Field(pattern=r"^PT([0-9]{0,9}\.)?[0-9]{1,20}S$")]


class _Envelope(BaseModel):
    version: Literal["2"]
    id: str
    type: str
    seq: StrictInt
    serverseq: StrictInt = Field(ge=0)
    parameters: dict[str, Any]


class _Participant(BaseModel):
    id: str


class _Open(BaseModel):
    organizationId: str
    conversationId: str
    participant: _Participant
    media: list[dict[str, Any]]
    customConfig: dict[str, Any] | None = None


class _Discarded(BaseModel):
    start: Duration
    discarded: Duration


class _State(Enum):
    NEW = auto()
    PROBING = auto()
    STREAMING = auto()
    PAUSED = auto()
    DISCONNECTING = auto()  # we asked the client to close
    CLOSING = auto()  # the client asked to close, and awaits `closed`
    CLOSED = auto()


class Genesys(Adapter):
    source = "genesys"
    has_stop_message = True
    peer_closes = True

    def __init__(self, roles: Roles, session_id: str, organization_id: str) -> None:
        self._roles = roles
        self._session_id = session_id
        self._organization_id = organization_id
        self._call_id: str | None = None
        self._state = _State.NEW
        self._seq = self._client_seq = 0
        self._channel_count = 0
        self._samples = 0

    def receive(self, message: str | bytes) -> Iterator[Step]:
        if self._state is _State.DISCONNECTING:
            return self._await_close(message)
        if self._state in (_State.CLOSING, _State.CLOSED):
            return iter(())
        return self._audio(message) if isinstance(message, bytes) else self._control(message)

    def farewell(self, error: TimbrelError | None) -> Reply:
        if error is None or self._state is _State.CLOSING:
            self._state = _State.CLOSED
            return self._reply("closed")
        self._state = _State.DISCONNECTING
        reason = "unauthorized" if isinstance(error, _WrongOrganization) else "error"
        return self._reply("disconnect", reason=reason, info=str(error))

    def _audio(self, data: bytes) -> Iterator[Step]:
        # Audio that strays into a secure pause may hold a card number: it is not taken.
        if self._state in (_State.PROBING, _State.PAUSED):
            return
        if not self._channel_count:
            raise ProtocolError("audio came before any media was agreed")
        if len(data) % self._channel_count:
            raise ProtocolError("an audio frame ends between the two channels of a sample")
        self._samples += len(data) // self._channel_count
        yield Audio(data)

    def _control(self, text: str) -> Iterator[Step]:
        message = read_fields(_Envelope, read_object(text), "message")
        self._check_envelope(message)
        match message.type:
            case "close":
                self._state = _State.CLOSING
                yield Stop()
            case "error":
                # If it is fatal, `close` follows.
                details = {"session_id": self._session_id, "call_id": self._call_id}
                log.warning("Genesys reported an error: %.300s", message.parameters, extra=details)
            case "open":
                yield from self._open(read_fields(_Open, message.parameters, "open"))
            case _ if self._state is _State.NEW:
                raise ProtocolError("the first message must be open")
            case "ping":
                yield KeepAlive()
                yield self._reply("pong")
            case _ if self._state is _State.PROBING:
                pass
            case "paused":
                self._state = _State.PAUSED
            case "resumed" | "discarded":
                yield from self._skip(read_fields(_Discarded, message.parameters, message.type))
                if message.type == "resumed":
                    self._state = _State.STREAMING
            # update, dtmf and later additions need no answer.

    def _check_envelope(self, message: _Envelope) -> None:
        if message.seq != self._client_seq + 1:
            raise ProtocolError(f"expected seq {self._client_seq + 1}, but got {message.seq}")
        self._client_seq = message.seq
        if message.serverseq > self._seq:
            raise ProtocolError(f"serverseq is {message.serverseq}, but we sent {self._seq}")
        if message.id != self._session_id:
            raise ProtocolError("the message's id is not the Audiohook-Session-Id header")

    def _open(self, request: _Open) -> Iterator[Step]:
        if self._state is not _State.NEW:
            raise ProtocolError("open came twice")
        if request.organizationId != self._organization_id:
            raise _WrongOrganization("organizationId is not the Audiohook-Organization-Id header")
        parameters = request.customConfig or {}
        roles = self._roles.for_call(parameters)

        def channels_of(offer: dict[str, Any]) -> tuple[Channel, ...]:
            return tuple(roles.side(SIDES[name]) for name in offer["channels"])

        def scored(offer: dict[str, Any]) -> int:
            return sum(channel.scored for channel in channels_of(offer))

        # The most scored channels, then the fewest others: unscored audio stays with Genesys.
        offers = filter(_is_usable, request.media)
        offer = max(offers, key=lambda o: (scored(o), -len(o["channels"])), default=None)
        media = [offer] if offer and scored(offer) else []
        if request.conversationId == request.participant.id == PROBE_ID:
            self._state = _State.PROBING
        elif offer is None:
            raise ProtocolError("no media offer is PCMU at 8000 Hz")
        else:
            self._state, self._call_id = _State.STREAMING, request.conversationId
            self._channel_count = len(offer["channels"]) if media else 0
            metadata = to_metadata({"participant_id": request.participant.id, **parameters})
            track = Track(SAMPLE_RATE, "mulaw", channels_of(offer))
            yield Start(self._call_id, [track], metadata)
        yield self._reply("opened", media=media, startPaused=False)

    def _skip(self, gap: _Discarded) -> Iterator[Step]:
        seconds = float(gap.start[2:-1]) + float(gap.discarded[2:-1])
        missing = round(seconds * SAMPLE_RATE) - self._samples
        if missing > 0:
            self._samples += missing
            yield Gap(missing / SAMPLE_RATE)

    def _await_close(self, message: str | bytes) -> Iterator[Step]:
        """After `disconnect`, what was already on its way is dropped, but `close` is answered."""
        if isinstance(message, str):
            envelope = read_fields(_Envelope, read_object(message), "message")
            self._client_seq = envelope.seq
            if envelope.type == "close":
                yield self.farewell(None)

    def _reply(self, kind: str, **parameters: object) -> Reply:
        self._seq += 1
        message = {
            "version": "2",
            "type": kind,
            "id": self._session_id,
            "seq": self._seq,
            "clientseq": self._client_seq,
            "parameters": parameters,
        }
        return Reply(orjson.dumps(message).decode())


class _WrongOrganization(ProtocolError):
    code = "unauthorized"


def _is_usable(offer: dict[str, Any]) -> bool:
    form = offer.get("type"), offer.get("format"), offer.get("rate")
    return form == ("audio", "PCMU", SAMPLE_RATE) and offer.get("channels") in _LAYOUTS
