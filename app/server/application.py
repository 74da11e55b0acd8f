"""Puts the FastAPI application together."""

import importlib.metadata
from pathlib import Path

from fastapi import FastAPI, WebSocket
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import FileResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ..calls import metrics
from ..telephony.authentication import PREFIX as TELEPHONY_PREFIX
from . import events, rest, streaming
from .errors import deny, error_response, install_handlers
from .service import Service
from .settings import Settings

_CONSOLE = Path(__file__).parent.parent / "console" / "static"
_CONSOLE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_DESCRIPTION = """\
Speech emotion recognition for telephone calls. Times are seconds on the audio's own clock.

Two WebSockets, which OpenAPI cannot describe, complete the API:

- `/v1/stream?model=&sample_rate=8000&encoding=s16le&channels=1&call_id=` sends `ready`, takes
  binary audio (`s16le`, `f32le`, `mulaw` or `alaw`) and then `{"type":"stop"}`, and answers with
  `window`, `turn` and `alert` events and a last `summary`.
- `/v1/events?call_id=&types=` sends the events of one call, or of all.
"""


def create_app(settings: Settings | None = None) -> FastAPI:
    """The whole service, to run as it is or to mount under a prefix in another application."""
    service = Service(settings or Settings())
    app = FastAPI(
        title="Timbrel",
        version=importlib.metadata.version("timbrel"),
        description=_DESCRIPTION,
        redoc_url=None,
        lifespan=lambda _: service.running(),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    install_handlers(app)
    for router in (
        rest.api,
        rest.probes,
        streaming.router,
        events.router,
        service.telephony.router,
    ):
        app.include_router(router)
    _add_console(app)
    if origins := service.settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Content-Type"],
            expose_headers=["Retry-After"],
        )
    app.add_middleware(_Gate, service=service)
    return app


def _add_console(app: FastAPI) -> None:
    """A route for each file: a catch-all mount would hide the API's own 404s and 405s."""
    for file in filter(Path.is_file, _CONSOLE.rglob("*")):
        # Windows takes types from its registry, where .js is often text/plain.
        media_type = "text/javascript" if file.suffix == ".js" else None

        async def serve(
            _: object, file: Path = file, kind: str | None = media_type
        ) -> FileResponse:
            return FileResponse(file, headers=_CONSOLE_HEADERS, media_type=kind)

        path = f"/{file.relative_to(_CONSOLE).as_posix()}"
        for address in {path, path.removesuffix("index.html")}:
            app.router.add_route(address, serve, include_in_schema=False)


class _Gate:
    """Turns away foreign pages, and holds API requests until the service can answer them."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            # Some phone systems state an origin. The adapters check it only where they have no key.
            is_adapter = scope["type"] == "websocket" and path.startswith(f"{TELEPHONY_PREFIX}/")
            if not (is_adapter or self._service.access.allows_origin(HTTPConnection(scope))):
                await _refuse_origin(scope, receive, send)
                return
            await self._service.ensure_running()
            if path.startswith("/v1/"):
                await self._service.wait_for_models()
        await self._app(scope, receive, send)


async def _refuse_origin(scope: Scope, receive: Receive, send: Send) -> None:
    code = "forbidden_origin"
    message = "pages from this origin may not use the server; see TIMBREL_ALLOWED_ORIGINS"
    if scope["type"] == "websocket":
        await deny(WebSocket(scope, receive, send), 403, code, message)
    else:
        metrics.REFUSALS.labels(code).inc()
        await error_response(403, code, message)(scope, receive, send)
