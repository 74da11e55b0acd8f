"""The server's settings, from `TIMBREL_*` variables or keyword arguments."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ...core.errors import TimbrelError


def _split(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(gt=0)]


@contextlib.contextmanager
def one_line_errors() -> Iterator[None]:
    """Name the variable at fault. Pydantic's message quotes the value, which may be a secret."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        variable = f"TIMBREL_{str(first['loc'][0]).upper()}: " if first["loc"] else ""
        raise TimbrelError(variable + first["msg"].removeprefix("Value error, ")) from None


class Settings(BaseSettings):
    """Each is described in docs/configuration.md."""

    model_config = SettingsConfigDict(env_prefix="TIMBREL_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: Count | None = None
    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    api_keys: CommaList = Field([], repr=False)
    allowed_origins: CommaList = []
    allowed_hosts: CommaList = []

    models: CommaList = []
    rules: Path | None = None

    max_streams: Count = 1000
    max_subscribers: Count = 500
    max_upload_bytes: Count = 1 << 30
    max_upload_seconds: Seconds = 6 * 3600
    max_call_seconds: Seconds = 12 * 3600
    idle_seconds: Seconds = 30
    drain_seconds: float = Field(5, ge=0, allow_inf_nan=False)
    keep_calls: int = Field(1000, ge=0)
    keep_seconds: Seconds = 900

    redis_url: str | None = Field(None, repr=False)
    redis_channel: str = "timbrel"

    def __init__(self, **values: Any) -> None:
        with one_line_errors():
            super().__init__(**values)

    @field_validator("log_format", "log_level", mode="before")
    @classmethod
    def _lower(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator("api_keys")
    @classmethod
    def _check_keys(cls, keys: list[str]) -> list[str]:
        if not all(key and key.isascii() and key.isprintable() for key in keys):
            raise ValueError("a key must be printable ASCII, so that it fits in a header")
        return keys

    @field_validator("allowed_origins")
    @classmethod
    def _normalise_origins(cls, origins: list[str]) -> list[str]:
        origins = [origin.lower().rstrip("/") for origin in origins]
        for origin in origins:
            parts = urlsplit(origin)
            if origin != "*" and (not parts.scheme or not parts.netloc or parts.path):
                raise ValueError(f"{origin!r} is not an origin such as https://desk.example.com")
        return origins
