"""What a server's refusals become in Python."""

import json

from ...core.errors import TimbrelError


class ServerError(TimbrelError):
    """The server refused or ended the work. `code` is its stable name for the cause."""

    def __init__(self, message: str, code: str = "http_error", status: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.status = status


def refusal(status: int, body: bytes | bytearray) -> ServerError:
    try:
        error = json.loads(body)
        return ServerError(error["message"], error["code"], status)
    except (ValueError, KeyError, TypeError):  # a proxy's page, or some other service
        return ServerError(f"the answer (HTTP {status}) is not a Timbrel server's", status=status)
