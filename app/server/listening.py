"""The listening sockets."""

import ipaddress
import socket

from ...core.errors import TimbrelError
from .settings import Settings

BACKLOG = 2048


def listen(settings: Settings) -> socket.socket:
    """Bind the configured address, which must be loopback unless there are API keys."""
    place = f"{settings.host}:{settings.port}"
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        if not (settings.api_keys or ipaddress.ip_address(address[0]).is_loopback):
            raise TimbrelError(
                f"refusing to listen on {settings.host} without API keys: set TIMBREL_API_KEYS"
            )
        listener = socket.create_server(
            address, family=family, backlog=BACKLOG, dualstack_ipv6=address[0] == "::"
        )
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise TimbrelError(f"cannot listen on {place}: {cause}") from None
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        # Connections inherit this. The kernel then drops a peer that has stopped reading, which
        # closing cannot do: a close waits for the unsent data.
        milliseconds = min(round(2000 * settings.idle_seconds), 2**31 - 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
    return listener


def url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
