"""Who may use the service: API keys, the Host of a keyless server, and browser origins."""

import base64
import hmac
import ipaddress
from collections.abc import Iterator
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from ..calls import metrics
from .errors import RequestError
from .settings import Settings
from .sockets import SUBPROTOCOL

KEY_SUBPROTOCOL = f"{SUBPROTOCOL}.key."


class Access:
    """The checks that every way in shares."""

    def __init__(self, settings: Settings) -> None:
        self._keys = [key.encode() for key in settings.api_keys]
        self._hosts = {_hostname(host) for host in settings.allowed_hosts} - {""}
        self._origins = set(settings.allowed_origins)
        self.keyed = bool(self._keys)

    def is_key(self, text: str) -> bool:
        candidate = text.encode(errors="replace")
        return sum(hmac.compare_digest(candidate, key) for key in self._keys) > 0

    def admits(self, connection: HTTPConnection) -> bool:
        if self.keyed:
            return any(map(self.is_key, presented_keys(connection)))
        # A page whose name now points at 127.0.0.1 is same-origin, but its Host gives it away.
        host = _hostname(connection.headers.get("host", ""))
        if self._hosts & {host, "*"}:
            return True
        peer = connection.client.host if connection.client else "localhost"
        return _is_loopback(host) and _is_loopback(peer)

    def allows_origin(self, connection: HTTPConnection) -> bool:
        origin = connection.headers.get("origin")
        if origin is None or self._origins & {origin.lower(), "*"}:
            return True
        # The scheme is left out: a proxy may have taken TLS off.
        _, separator, authority = origin.lower().partition("://")
        return bool(separator) and authority == connection.headers.get("host", "").lower()

    def check(self, connection: HTTPConnection) -> None:
        if self.admits(connection):
            return
        if self.keyed:
            error = RequestError("unauthorized", "send an API key as 'Authorization: Bearer KEY'")
        else:
            error = RequestError(
                "forbidden_host",
                "with no API keys this server answers only on localhost; "
                "set TIMBREL_API_KEYS, or TIMBREL_ALLOWED_HOSTS behind your own authentication",
            )
        metrics.REFUSALS.labels(error.code).inc()
        raise error


def presented_keys(connection: HTTPConnection) -> Iterator[str]:
    """From Bearer, the password of Basic, or a subprotocol, which is all that a browser can set."""
    scheme, _, credentials = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        yield credentials.strip()
    elif scheme.lower() == "basic":
        yield _decode(credentials.strip()).partition(":")[2]
    for subprotocol in connection.scope.get("subprotocols", ()):
        if subprotocol.startswith(KEY_SUBPROTOCOL):
            yield _decode(subprotocol.removeprefix(KEY_SUBPROTOCOL))


def _decode(text: str) -> str:
    try:
        return base64.urlsafe_b64decode(text + "==").decode("latin-1")
    except ValueError:
        return ""


def _hostname(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
