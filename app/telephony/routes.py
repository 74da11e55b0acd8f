"""The adapters' WebSocket routes, and the lifetime of the AudioSocket listener."""

import contextlib
import logging

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from ...core.errors import TimbrelError
from ..calls import Switchboard
from ..server.access import KEY_SUBPROTOCOL, Access
from ..server.errors import STATUS, close_code, deny
from ..server.protocols import gatherer
from ..server.sockets import finish
from .adapter import Adapter, ProtocolError
from .asterisk import Asterisk
from .authentication import PREFIX, Authentication
from .conduct import conduct
from .freeswitch import FreeSwitch, Jambonz
from .genesys import Genesys
from .listener import listen
from .settings import TelephonySettings
from .twilio import Twilio

log = logging.getLogger(__name__)

MAX_REASON_BYTES = 123
_ORDERLY_CLOSE_CODES = (1000, 1001)
_KEYED_ADAPTERS: dict[str, type[Asterisk | FreeSwitch | Jambonz]] = {
    "asterisk": Asterisk,
    "freeswitch": FreeSwitch,
    "jambonz": Jambonz,
}


class Telephony:
    """Include `router` in the application, and hold `running()` while it serves."""

    def __init__(
        self, switchboard: Switchboard, access: Access, settings: TelephonySettings | None = None
    ) -> None:
        self._switchboard = switchboard
        self._settings = settings or TelephonySettings()
        self._authentication = Authentication(switchboard, access, self._settings)
        self.router = APIRouter()
        for source in (Twilio.source, Genesys.source, *_KEYED_ADAPTERS):
            self.router.add_api_websocket_route(f"{PREFIX}/{source}", self._answer, name=source)

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        if self._settings.audiosocket_port is None:
            return contextlib.nullcontext()
        return listen(self._switchboard, self._settings)

    async def _answer(self, websocket: WebSocket) -> None:
        source = websocket.scope["path"].rpartition("/")[2]
        try:
            adapter = await self._admit(source, websocket)
            self._switchboard.check_room()
        except TimbrelError as refusal:
            # Platforms show little of a refusal, so the log is where its cause is found.
            details = {"source": source, "code": refusal.code}
            log.warning("refused a connection: %s", refusal, extra=details)
            await deny(websocket, STATUS.get(refusal.code, 400), refusal.code, str(refusal))
            return
        # Asterisk and jambonz give up unless the subprotocol that they offer is chosen.
        offered = websocket.scope.get("subprotocols", ())
        await websocket.accept(next((p for p in offered if KEY_SUBPROTOCOL not in p), None))
        error = await conduct(self._switchboard, adapter, _WebSocketConnection(websocket))
        reason = str(error or "").encode()[:MAX_REASON_BYTES].decode(errors="ignore")
        await finish(websocket, [], close_code(error) if error else 1000, reason)

    async def _admit(self, source: str, websocket: WebSocket) -> Adapter:
        roles = self._settings.roles(source)
        if source == Twilio.source:
            self._authentication.twilio(websocket)
            return Twilio(roles)
        if source == Genesys.source:
            await self._authentication.genesys(websocket)
            ids = [websocket.headers.get(f"audiohook-{n}-id") for n in ("session", "organization")]
            if not (ids[0] and ids[1]):
                raise ProtocolError("send Audiohook-Session-Id and Audiohook-Organization-Id")
            return Genesys(roles, ids[0], ids[1])
        self._authentication.by_key(websocket)
        return _KEYED_ADAPTERS[source](roles, websocket.query_params)


class _WebSocketConnection:
    def __init__(self, websocket: WebSocket) -> None:
        self._websocket = websocket
        self._wake_at = gatherer(websocket)
        self._closed = False

    async def receive(self, wanted: int) -> str | bytes | None:
        if self._closed:
            return None
        self._wake_at(wanted)
        message = await self._websocket.receive()
        if message["type"] == "websocket.receive":
            text: str | None = message.get("text")
            return message["bytes"] if text is None else text
        self._closed = True
        if message.get("code") not in _ORDERLY_CLOSE_CODES:
            raise ConnectionError
        return None

    async def send(self, message: str | bytes) -> None:
        assert isinstance(message, str), "a platform would play a binary message to the caller"
        # The peer may have gone with audio still queued here, which the summary should cover.
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            await self._websocket.send_text(message)
