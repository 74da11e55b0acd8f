"""The REST routes. Their docstrings are the OpenAPI descriptions."""

from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Query, Request, Response, Security
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from typing_extensions import TypedDict

from ...core.events import Analysis
from ...models import ModelInfo
from ..calls import metrics
from ..calls.records import Call, CallDetail
from .errors import ErrorBody, RequestError, documented
from .service import Admitted, Open

# For the schema only: `Admitted` does the checking.
_BEARER = HTTPBearer(auto_error=False, description="One of TIMBREL_API_KEYS, if any are set")
_BINARY = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
_RECORDING = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": _FORM},
        "application/octet-stream": {"schema": _BINARY},
    },
}

api = APIRouter(dependencies=[Security(_BEARER)], responses=documented())
probes = APIRouter(tags=["Operations"])


class ModelList(TypedDict):
    """The served models, and the one used when a request names none."""

    default: str
    models: list[ModelInfo]


class CallList(TypedDict):
    """Live calls, the most heated first, then ended ones, the newest first."""

    calls: list[Call]


class Status(TypedDict):
    """A probe's answer."""

    status: str


@api.post(
    "/v1/analyze",
    tags=["Analysis"],
    summary="Analyse a recording",
    response_model=Analysis,
    responses=documented(400, 404, 408, 413, 422, 503),
    openapi_extra={"requestBody": _RECORDING},
)
async def analyze(
    service: Admitted,
    request: Request,
    model: Annotated[str | None, Query(description="A name from /v1/models")] = None,
) -> Response:
    """Send WAV, FLAC, Ogg, MP3, M4A or WebM as the body, or as the form field `file`.

    Each channel is scored alone. The recording is held in memory and never stored.
    """
    return Response(await service.uploads.analyze(request, model), media_type="application/json")


@api.get("/v1/models", tags=["Analysis"], summary="List the models", response_model=ModelList)
async def list_models(service: Admitted) -> Response:
    """Each model's labels, and their positions on the valence–arousal plane."""
    catalogue = service.switchboard.catalogue
    return _json({"default": catalogue.default, "models": catalogue.described})


@api.get(
    "/v1/calls",
    tags=["Calls"],
    summary="List live and recently ended calls",
    response_model=CallList,
    responses=documented(422),
)
async def list_calls(
    service: Admitted,
    state: Literal["live", "ended"] | None = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 500,
) -> Response:
    """The calls of every worker, and of every replica that shares this one's Redis."""
    return _json({"calls": service.switchboard.directory.listing(state, limit)})


@api.get(
    "/v1/calls/{call_id:path}",
    tags=["Calls"],
    summary="Get one call",
    response_model=CallDetail,
    responses=documented(404, 422),
)
async def get_call(service: Admitted, call_id: str) -> Response:
    """Takes a call id or a stream id. Of streams that share a call id, it gives the newest."""
    record = service.switchboard.directory.find(call_id)
    if record is None:
        raise RequestError("unknown_call", "no live or recently ended call has this id")
    return _json(record)


@api.get(
    "/metrics",
    tags=["Operations"],
    summary="Metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
)
async def get_metrics(_: Admitted) -> Response:
    """Prometheus metrics, summed over this server's workers."""
    return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


@probes.get("/healthz", summary="Liveness")
async def health() -> Status:
    """Answers whenever the process is running."""
    return {"status": "ok"}


@probes.get("/readyz", summary="Readiness", responses={503: {"model": ErrorBody}})
async def readiness(service: Open) -> Status:
    """200 once the models are loaded and their kernels compiled; 503 before, and while draining."""
    service.switchboard.check_open()
    return {"status": "ready"}


def _json(content: Any) -> Response:
    return Response(orjson.dumps(content), media_type="application/json")
