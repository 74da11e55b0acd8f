"""What every adapter is: a state machine, free of I/O, from messages to steps."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ...core.errors import TimbrelError
from ..calls import Track


class ProtocolError(TimbrelError):
    """The platform sent something that its protocol does not allow."""

    code = "protocol_error"


@dataclass(slots=True)
class Start:
    """The call begins. Without a `call_id` the server makes one."""

    call_id: str | None
    tracks: list[Track]
    metadata: Mapping[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Audio:
    data: bytes
    track: int = 0


@dataclass(slots=True)
class Gap:
    """Time passed on a track without audio."""

    seconds: float
    track: int = 0


@dataclass(slots=True)
class KeepAlive:
    """The platform is still there, though it may be sending no audio."""


@dataclass(slots=True)
class Reply:
    """A control message for the platform. Never audio, which it would play to the caller."""

    message: str | bytes


@dataclass(slots=True)
class Stop:
    """The call is over."""


Step = Start | Audio | Gap | KeepAlive | Reply | Stop


class Adapter(ABC):
    """One connection's protocol. Audio and gaps come only after the one Start."""

    source: str
    has_stop_message = False
    """If so, a connection that closes without that message was cut off."""
    unframed = False
    """If so, where one binary message ends and the next begins means nothing."""
    peer_closes = False
    """If so, the platform expects to be answered until it closes the connection itself."""

    @abstractmethod
    def receive(self, message: str | bytes) -> Iterator[Step]:
        """The steps that a message asks for. A TimbrelError ends the call."""

    def flush(self) -> Iterator[Step]:
        """Whatever was held back, now that no more messages will come."""
        return iter(())

    def farewell(self, error: TimbrelError | None) -> Reply | None:
        """What to tell the platform once the call has ended."""
        return None
