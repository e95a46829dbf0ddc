"""Finding a stored file, and reading what it holds."""

import csv
import io
import re
from typing import Any

from approvals.models import Artifact
from core import exactjson

REFERENCE = re.compile(r"sha256:[0-9a-f]{64}\.[a-z]{3,4}")
MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "txt": "text/plain",
    "pdf": "application/pdf",
    "png": "image/png",
    "jpg": "image/jpeg",
    "zip": "application/zip",
    "bin": "application/octet-stream",
}


def find(agent_id: int | None, reference: Any) -> Artifact | None:
    """Its content is read when first used. A contract test has no agent, and uses the file of whoever uploaded it."""
    if not (isinstance(reference, str) and REFERENCE.fullmatch(reference)):
        return None
    rows = Artifact.objects.filter(reference=reference).defer("content")
    return (rows if agent_id is None else rows.filter(agent=agent_id)).first()


def text_of(content: bytes | memoryview) -> str:
    return bytes(content).decode("utf-8-sig")


def value_of(kind: str, content: bytes | memoryview) -> Any:
    """What a schema is held against. For CSV that is a list of rows, each a map from the header's names to text."""
    text = text_of(content)
    if kind != "csv":
        return exactjson.parse(text) if kind == "json" else text
    header, *rows = [row for row in csv.reader(io.StringIO(text, newline=""), strict=True) if row] or [[]]
    if len(set(header)) < len(header):
        raise ValueError("its header names a column twice")
    for number, row in enumerate(rows, 2):
        if len(row) != len(header):
            raise ValueError(f"row {number} has {len(row)} fields, and the header has {len(header)}")
    return [dict(zip(header, row, strict=True)) for row in rows]
