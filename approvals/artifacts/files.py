"""Storing an agent's files, each checked to be the type that it is said to be."""

import csv
import hashlib
import io
import re
from typing import Any

from django.conf import settings
from django.db.models import Sum
from django.db.models.functions import Greatest
from django.utils import timezone

from approvals import access
from approvals.models import Artifact
from catalog.spec.channels import TEXT_TYPES
from core import exactjson, writes
from core.accounts.models import Actor, Agent
from core.audit.trail import record
from core.errors import Invalid, TooLarge
from core.sql import lock_names
from core.wording import sentence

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
SIGNATURES = {"pdf": b"%PDF-", "png": b"\x89PNG\r\n\x1a\n", "jpg": b"\xff\xd8\xff", "zip": b"PK"}
LEAST_COUNTED = 4000  # bytes, so that tiny files are limited in number too


def upload(actor: Actor, content: bytes, media_type: str) -> Artifact:
    """The same bytes again give the same artifact."""
    agent, given = access.agent(actor), media_type.partition(";")[0].strip().lower()
    kind = next((kind for kind, known in MEDIA_TYPES.items() if known == given), "bin")
    if not content:
        raise Invalid("The file is empty. Send its bytes as the body.", field="body")
    try:
        if not content.startswith(SIGNATURES.get(kind, b"")):
            raise ValueError("it doesn't begin as such a file does")
        if kind in TEXT_TYPES:
            value_of(kind, content)
    except (ValueError, csv.Error) as error:
        raise Invalid(sentence(f"This isn't a {kind} file: {exactjson.storable(str(error))}"), field="body") from None
    reference = f"sha256:{hashlib.sha256(content).hexdigest()}.{kind}"
    with writes.writing():
        lock_names([f"artifacts {agent.pk}"])
        if artifact := find(agent.pk, reference):
            writes.update(artifact, uploaded_at=timezone.now())
        else:
            _ensure_room(agent, len(content))
            artifact = Artifact.objects.create(agent=agent, reference=reference, size=len(content), content=content)
            record("artifact.uploaded", f"artifact:{artifact.pk}", actor=agent)
    return artifact


def _ensure_room(agent: Agent, size: int) -> None:
    most = settings.LASTCALL_AGENT_FILES_MB
    used = Artifact.objects.filter(agent=agent).aggregate(used=Sum(Greatest("size", LEAST_COUNTED), default=0))["used"]
    if used + max(size, LEAST_COUNTED) > most * 1_000_000:
        raise TooLarge(
            f"This agent may keep {most:,} MB of files, and has no room for this one. "
            "An operator can remove old files with `lastcall purge`, or raise LASTCALL_AGENT_FILES_MB.",
            field="body",
        )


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
