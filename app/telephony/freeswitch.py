"""FreeSWITCH's mod_audio_stream and jambonz's `listen`: one text message, then 16-bit audio."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, Field, field_validator

from ..calls import Track
from .adapter import Adapter, Audio, KeepAlive, ProtocolError, Start, Step
from .messages import read_fields, read_object, to_metadata
from .roles import Roles

# jambonz merges the user's metadata into its own call record, phone numbers and all.
_JAMBONZ_FIELDS = frozenset(
    {"accountSid", "apiBaseUrl", "applicationSid", "callId", "callStatus", "callTerminationBy"}
    | {"callerId", "callerName", "duration", "from", "fsPublicIp", "fsSipAddress", "hasRecording"}
    | {"localSipAddress", "messageSid", "originatingSipIp", "originatingSipTrunkName", "publicIp"}
    | {"sbcCallid", "sipReason", "sipStatus", "to", "traceId"}
)
_MIX_NAMES, _RATE_NAMES = ("mix", "mixType"), ("sample_rate", "sampleRate")


class _Format(BaseModel):
    mix: Literal["mono", "mixed", "stereo"] = Field(validation_alias=AliasChoices(*_MIX_NAMES))
    sample_rate: int = Field(validation_alias=AliasChoices(*_RATE_NAMES))

    @field_validator("sample_rate", mode="before")
    @classmethod
    def _read_kilohertz(cls, rate: object) -> object:
        """The module's own command writes 8k and 16k."""
        return rate.replace("k", "000") if isinstance(rate, str) else rate


class _AudioFork(Adapter):
    """What the two share. The first message starts the call."""

    unframed = True

    def __init__(self, roles: Roles, query: Mapping[str, str]) -> None:
        self._roles = roles
        self._query = query
        self._started = False

    def _start(self, parameters: Mapping[str, Any], call_id: object = None) -> Start:
        stated = read_fields(_Format, parameters, "metadata")
        roles = self._roles.for_call(parameters)
        channels = {
            "mono": (roles.side(0),),
            "mixed": (roles.mix(),),
            "stereo": (roles.side(0), roles.side(1)),
        }[stated.mix]
        self._started = True
        own = {k: v for k, v in parameters.items() if k not in _MIX_NAMES + _RATE_NAMES}
        metadata = to_metadata({"call_id": call_id, **own})
        track = Track(stated.sample_rate, "s16le", channels)
        return Start(metadata.pop("call_id", None), [track], metadata)


class FreeSwitch(_AudioFork):
    source = "freeswitch"

    def receive(self, message: str | bytes) -> Iterator[Step]:
        if not self._started:
            parameters: dict[str, Any] = {}
            if isinstance(message, str) and message.lstrip().startswith("{"):
                parameters = read_object(message)  # other metadata is free text
            parameters.update(self._query)
            # A guess would give wrong scores, or score an agent, with no sign of it.
            if not all(parameters.keys() & names for names in (_MIX_NAMES, _RATE_NAMES)):
                raise ProtocolError(
                    "state the audio's format in the URL, as in ?mix=mono&sample_rate=8000"
                )
            yield self._start(parameters, parameters.get("uuid"))
        yield Audio(message) if isinstance(message, bytes) else KeepAlive()


class Jambonz(_AudioFork):
    source = "jambonz"

    def receive(self, message: str | bytes) -> Iterator[Step]:
        if isinstance(message, bytes):
            if not self._started:
                raise ProtocolError("audio came before the call's metadata")
            yield Audio(message)
        elif not self._started:
            fields = {k: v for k, v in read_object(message).items() if k not in _JAMBONZ_FIELDS}
            # Within `dial`, callSid is the dialled leg's; applications know the call by its parent.
            call_id = fields.get("parentCallSid") or fields.get("callSid")
            yield self._start({**self._query, **fields}, call_id)
