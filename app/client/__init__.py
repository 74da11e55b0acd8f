"""A typed client for a Timbrel server: recordings, live streams, calls and their events."""

from .client import Client
from .errors import ServerError

__all__ = ["Client", "ServerError"]
