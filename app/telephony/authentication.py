"""Who may open each adapter's WebSocket."""

import time

from starlette.requests import HTTPConnection

from ..calls import Switchboard
from ..server.access import Access
from .settings import TelephonySettings, decode_secret
from .signatures import (
    MAX_SKEW_SECONDS,
    Address,
    Unauthorized,
    check_genesys,
    check_twilio,
    same_secret,
)

PREFIX = "/v1/telephony"


class Authentication:
    """Each check raises Unauthorized. A platform's own secret, once set, is always required."""

    def __init__(
        self, switchboard: Switchboard, access: Access, settings: TelephonySettings
    ) -> None:
        self._switchboard = switchboard
        self._access = access
        self._settings = settings

    def by_key(self, request: HTTPConnection, advice: str = "") -> None:
        """The server's ordinary check."""
        access = self._access
        if not access.keyed and not access.allows_origin(request):
            raise Unauthorized("pages from this origin may not use the server")
        if not access.admits(request):
            usual = "send an API key, as a bearer token or as a Basic password"
            raise Unauthorized(advice or (usual if access.keyed else "set TIMBREL_API_KEYS"))

    def twilio(self, request: HTTPConnection) -> None:
        token, address = self._settings.twilio_auth_token, self._public_address(request)
        if token and address:
            check_twilio(request.headers, address, token.get_secret_value())
        else:
            self.by_key(request, "set TIMBREL_TWILIO_AUTH_TOKEN and TIMBREL_PUBLIC_URL")

    async def genesys(self, request: HTTPConnection) -> None:
        own_key, secret = self._settings.genesys_api_key, self._settings.genesys_client_secret
        key = request.headers.get("x-api-key", "")
        if own_key or self._access.keyed:
            is_own = own_key and same_secret(key, own_key.get_secret_value())
            if not (is_own or self._access.is_key(key)):
                raise Unauthorized("the X-API-KEY header is missing or wrong")
        elif not secret:
            self.by_key(request, "set TIMBREL_GENESYS_API_KEY")
        if secret:
            addresses = filter(None, [self._public_address(request), _direct_address(request)])
            nonce = check_genesys(request.headers, addresses, decode_secret(secret), time.time())
            # Before the nonce is spent: a balancer may take a refused request to another replica.
            self._switchboard.check_room()
            if not await self._switchboard.claim(f"genesys:{nonce}", 3 * MAX_SKEW_SECONDS):
                raise Unauthorized("the signature has been used before")

    def _public_address(self, request: HTTPConnection) -> Address | None:
        """From the setting alone: a proxy changes the request, and anyone can write its headers."""
        url = self._settings.public_url
        if url is None:
            return None
        secure = url.scheme in ("https", "wss")
        port = "" if url.port == (443 if secure else 80) else f":{url.port}"
        # People also give an adapter's whole address as the server's.
        root = (url.path or "").partition(PREFIX)[0].rstrip("/")
        adapter = request.scope["path"].rpartition(PREFIX)[2]
        return Address(secure, f"{url.host}{port}", f"{root}{PREFIX}{adapter}{_query(request)}")


def _direct_address(request: HTTPConnection) -> Address:
    host = request.headers.get("host", "").lower().removesuffix(":443")
    return Address(True, host, request.scope["path"] + _query(request))


def _query(request: HTTPConnection) -> str:
    query: bytes = request.scope["query_string"]
    return f"?{query.decode('latin-1')}" if query else ""
