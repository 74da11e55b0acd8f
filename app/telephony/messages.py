"""Reading the platforms' JSON. Errors name the field, never its value, which may be audio."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from ...core.errors import LimitError
from .adapter import ProtocolError

MAX_TEXT_LENGTH = 65_535
_SECRET_NAME = re.compile(r"token|secret|password|authorization|api[-_]?key|^key$", re.IGNORECASE)

Model = TypeVar("Model", bound=BaseModel)


def check_length(text: str) -> None:
    if len(text) > MAX_TEXT_LENGTH:
        raise LimitError(f"a text message may have {MAX_TEXT_LENGTH} characters at most")


def read_object(text: str) -> dict[str, Any]:
    check_length(text)
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        raise ProtocolError("a text message is not valid JSON") from None
    if not isinstance(value, dict):
        raise ProtocolError("a text message is not a JSON object")
    return value


def read_fields(model: type[Model], value: object, name: str) -> Model:
    """`value` as a `model`. `name` is what errors call it."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, [name, *first["loc"]]))
        cause = "expected an object" if first["type"] == "model_type" else first["msg"]
        raise ProtocolError(f"{where}: {cause}") from None


def to_metadata(parameters: Mapping[str, object]) -> dict[str, str]:
    """The plain values among a call's parameters, less any whose name suggests a secret."""
    return {
        name: value if isinstance(value, str) else orjson.dumps(value).decode()
        for name, value in parameters.items()
        if isinstance(value, str | int | float) and not _SECRET_NAME.search(name)
    }
