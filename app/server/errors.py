"""How errors look on the wire: a code and one line, as an HTTP body or an `error` event."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, WebSocket
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from typing_extensions import TypedDict

from ...core.errors import TimbrelError
from ..calls import CallRefused, metrics
from .sockets import accept, finish

STATUS = {
    "unauthorized": 401,
    "forbidden_host": 403,
    "forbidden_origin": 403,
    "unknown_call": 404,
    "unknown_model": 404,
    "timeout": 408,
    "limit_exceeded": 413,
    "draining": 503,
    "not_ready": 503,
    "overloaded": 503,
}
_CLOSE_CODES = {"limit_exceeded": 1009, "draining": 1012, "not_ready": 1013, "overloaded": 1013}


class ErrorBody(TypedDict):
    """`code` is stable; `message` is one line that names the cause."""

    code: str
    message: str


class RequestError(TimbrelError):
    """An error of the service itself, under one of the codes in STATUS."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def close_code(error: TimbrelError) -> int:
    return 1013 if isinstance(error, CallRefused) else _CLOSE_CODES.get(error.code, 1008)


def error_event(error: TimbrelError) -> dict[str, str]:
    return {"type": "error", "code": error.code, "message": str(error)}


def error_response(
    status: int, code: str, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    if status == 401:
        headers = {"WWW-Authenticate": "Bearer"}
    elif status == 503:
        headers = {"Retry-After": str(CallRefused.retry_after)}
    return JSONResponse({"code": code, "message": message}, status, headers)


async def refuse(websocket: WebSocket, error: TimbrelError) -> None:
    """Turn away an accepted socket."""
    await finish(websocket, [error_event(error)], close_code(error), error.code)


async def deny(websocket: WebSocket, status: int, code: str, message: str) -> None:
    """Refuse an upgrade with an HTTP status."""
    if status != 503:  # the switchboard has counted its own
        metrics.REFUSALS.labels(code).inc()
    if "websocket.http.response" in websocket.scope.get("extensions", {}):
        await websocket.send_denial_response(error_response(status, code, message))
    else:
        await websocket.close(1008)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """OpenAPI's entries for these failures, and for those that any request can meet."""
    return {
        status: {"model": ErrorBody, "description": HTTPStatus(status).phrase}
        for status in sorted({401, 403, *statuses})
    }


def install_handlers(app: FastAPI) -> None:
    @app.exception_handler(TimbrelError)
    async def bad_input(_: HTTPConnection, error: TimbrelError) -> Response:
        return error_response(STATUS.get(error.code, 400), error.code, str(error))

    @app.exception_handler(HTTPException)
    async def no_route(_: HTTPConnection, error: HTTPException) -> Response:
        code = HTTPStatus(error.status_code).name.lower()
        return error_response(error.status_code, code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(_: HTTPConnection, error: RequestValidationError) -> Response:
        return error_response(422, TimbrelError.code, _first_problem(error))

    @app.exception_handler(WebSocketRequestValidationError)
    async def bad_socket_parameter(
        websocket: WebSocket, error: WebSocketRequestValidationError
    ) -> None:
        await accept(websocket)
        await refuse(websocket, TimbrelError(_first_problem(error)))


def _first_problem(error: RequestValidationError | WebSocketRequestValidationError) -> str:
    first = error.errors()[0]
    return f"{first['loc'][-1]}: {first['msg']}"
