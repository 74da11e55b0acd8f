"""Logs on standard error: JSON lines, or text on a terminal. A record's extras become fields."""

import logging
import sys
from datetime import UTC, datetime
from typing import Any

import orjson

from .settings import Settings

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC)
        message = record.getMessage().encode(errors="replace").decode()
        extras = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        trace = self.formatException(record.exc_info) if record.exc_info else None
        if self._as_json:
            heading = {"time": moment, "level": record.levelname.lower(), "message": message}
            source = {"logger": record.name, "pid": record.process}
            return _json(heading | source | extras | ({"exception": trace} if trace else {}))
        fields = "".join(f" {name}={value!r}" for name, value in extras.items())
        text = message if message.isprintable() else repr(message)
        line = f"{moment.astimezone():%H:%M:%S} {record.levelname:<7} {text}{fields}"
        return f"{line}\n{trace}" if trace else line


def _json(fields: dict[str, Any]) -> str:
    return orjson.dumps(fields, default=str).decode()


def configure_logging(settings: Settings) -> None:
    style = settings.log_format
    handler = logging.StreamHandler()
    handler.setFormatter(
        _Formatter(style == "json" or (style == "auto" and not sys.stderr.isatty()))
    )
    # Libraries stay at warnings: below that they log URLs and headers, which can hold secrets.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("timbrel").setLevel(settings.log_level.upper())
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    logging.captureWarnings(True)
