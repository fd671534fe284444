"""One JSON object a line, on standard error, with the trace id of the call that wrote it."""

import json
import logging
import traceback
from datetime import UTC, datetime

from trishield.telemetry.observer import current_trace_id


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "trace_id": current_trace_id(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            # The frames without the message, which could quote a document.
            entry |= {"error": record.exc_info[0].__name__, "stack": "".join(traceback.format_tb(record.exc_info[2]))}
        return json.dumps({key: value for key, value in entry.items() if value != ""})


def configure_logging(level: str) -> None:
    """`level` applies to our own loggers. Libraries stay at warnings: their debug lines hold request bodies."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("trishield").setLevel(level.upper())
