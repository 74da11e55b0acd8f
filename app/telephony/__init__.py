"""Adapters that turn each phone system's protocol into start, audio, gap and stop."""

from .routes import Telephony
from .settings import TelephonySettings

__all__ = ["Telephony", "TelephonySettings"]
