"""Log lines as JSON. The settings name this, so it needs no Django."""

import json
import logging
from datetime import UTC, datetime

EXTRAS = ("action", "tool", "service", "status", "delivery", "seconds", "trace_id")


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name in EXTRAS if (value := getattr(record, name, None)) not in (None, "")},
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)
