"""Column types that behave the same on SQLite and PostgreSQL."""

import secrets
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from django.db import models

from core import exactjson

if TYPE_CHECKING:
    _AnyField = models.Field[Any, Any]
else:
    _AnyField = models.Field


def new_id(prefix: str) -> str:
    """A readable id that sorts by time of creation."""
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


def first_id(prefix: str, at: datetime) -> str:
    """It sorts after every id made before `at`, and before every other."""
    return f"{prefix}_{min(max(0, int(at.timestamp() * 1_000_000)), 16**14 - 1):014x}"


def made_at(made: str) -> datetime:
    return datetime.fromtimestamp(int(made.partition("_")[2][:14], 16) / 1_000_000, UTC)


class Code(_AnyField):
    """An id or a hash: only ever compared whole."""

    def db_type(self, connection: Any) -> str:
        # Under the name "varchar", Django would build a second index on PostgreSQL, for LIKE.
        return "character varying(64)"


class ExactJSON(_AnyField):
    """JSON kept as text. jsonb would reorder keys, rewrite numbers and refuse an escaped NUL."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else exactjson.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else exactjson.dumps(value)

    def value_to_string(self, obj: models.Model) -> str:
        return exactjson.dumps(self.value_from_object(obj))

    def to_python(self, value: Any) -> Any:
        return exactjson.loads(value) if isinstance(value, str) else value
