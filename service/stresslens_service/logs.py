"""The log: JSON lines, or plain ones on a terminal. It never holds text, pixels or file names."""

import logging
import sys
from contextvars import ContextVar

from pythonjsonlogger.core import RESERVED_ATTRS
from pythonjsonlogger.json import JsonFormatter

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def _with_request(record: logging.LogRecord) -> bool:
    if (current := request_id.get()) and not hasattr(record, "request_id"):
        record.request_id = current
    return True


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_with_request)
    handler.setFormatter(
        logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%X")
        if sys.stderr.isatty()
        else JsonFormatter(
            ["levelname", "name", "message"],
            rename_fields={"levelname": "level", "name": "logger"},
            timestamp=True,
            reserved_attrs=[*RESERVED_ATTRS, "color_message"],
        )
    )
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(capture=True)
