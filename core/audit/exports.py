"""The trail as JSON Lines or CSV, a page of text at a time."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import msgspec
from django.db.models import QuerySet

from core.audit import reading
from core.audit.models import Event
from core.audit.reading import COLUMNS, Row

_encoder = msgspec.json.Encoder()


def _json_lines(rows: list[Row]) -> str:
    events = [dict(zip(COLUMNS, row, strict=True), data=msgspec.Raw(row[-1])) for row in rows]
    return _encoder.encode_lines(events).decode()


def _csv(rows: list[Row]) -> str:
    return _table((row[0], row[1].isoformat(), *map(_as_text, row[2:])) for row in rows)


def _as_text(cell: str) -> str:
    """A spreadsheet would run =1+1 or @SUM(A1), and turn 007 into 7. After an apostrophe it leaves them alone."""
    first = cell[:1]
    return cell if first.isalpha() or first in ("", "{") else f"'{cell}"


def _table(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@dataclass(frozen=True)
class Format:
    content_type: str
    start: str
    page: Callable[[list[Row]], str]

    def export(self, events: QuerySet[Event]) -> Iterator[str]:
        yield self.start
        yield from map(self.page, reading.pages(events, through=reading.newest_id()))


FORMATS = {
    "jsonl": Format("application/jsonl", "", _json_lines),
    # Without the byte order mark, Excel garbles every name that isn't ASCII.
    "csv": Format("text/csv; charset=utf-8", f"\N{BYTE ORDER MARK}{_table([COLUMNS])}", _csv),
}
