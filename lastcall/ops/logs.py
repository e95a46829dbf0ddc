"""Log lines, plain or as JSON. The settings name this, so it needs no Django."""

import json
import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

EXTRAS = ("action", "tool", "service", "status", "delivery", "seconds", "trace_id")


class Plain(logging.Formatter):
    def formatException(self, exc_info: Any) -> str:
        """PostgreSQL's detail and context quote rows and parameters, which hold arguments and results."""
        text = super().formatException(exc_info)
        for error in _chain(exc_info[1], set()):
            if primary := getattr(getattr(error, "diag", None), "message_primary", None):
                text = text.replace(str(error), primary)
        return text


def _chain(error: BaseException | None, seen: set[int]) -> Iterator[BaseException]:
    if error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        for linked in (error.__cause__, error.__context__):
            yield from _chain(linked, seen)


class Json(Plain):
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
