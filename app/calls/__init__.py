"""Live calls, whatever protocol brings them: scoring, admission, records and events."""

from .call import CallInterrupted, CallRefused, Channel, LiveCall, Track
from .records import Role
from .switchboard import Switchboard

__all__ = ["CallInterrupted", "CallRefused", "Channel", "LiveCall", "Role", "Switchboard", "Track"]
