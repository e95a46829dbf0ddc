"""Storing an agent's files, each checked to be the type that it is said to be."""

import csv
import hashlib

from django.conf import settings
from django.db.models import Sum
from django.db.models.functions import Greatest
from django.utils import timezone

from approvals import access
from approvals.artifacts import files
from approvals.intake import limits
from approvals.models import Artifact
from catalog.spec.channels import TEXT_TYPES
from core import exactjson, writes
from core.accounts.models import Actor, Agent
from core.audit.trail import record
from core.errors import Invalid, TooLarge
from core.sql import lock_names
from core.wording import sentence

SIGNATURES = {"pdf": b"%PDF-", "png": b"\x89PNG\r\n\x1a\n", "jpg": b"\xff\xd8\xff", "zip": b"PK"}
LEAST_COUNTED = 4000  # bytes, so that tiny files are limited in number too


def upload(actor: Actor, content: bytes, media_type: str) -> Artifact:
    """The same bytes again give the same artifact."""
    agent, given = access.agent(actor), media_type.partition(";")[0].strip().lower()
    limits.ensure_within_rate(agent)
    kind = next((kind for kind, known in files.MEDIA_TYPES.items() if known == given), "bin")
    if not content:
        raise Invalid("The file is empty. Send its bytes as the body.", field="body")
    try:
        if not content.startswith(SIGNATURES.get(kind, b"")):
            raise ValueError("it doesn't begin as such a file does")
        if kind in TEXT_TYPES:
            files.value_of(kind, content)
    except (ValueError, csv.Error) as error:
        raise Invalid(sentence(f"This isn't a {kind} file: {exactjson.storable(str(error))}"), field="body") from None
    reference = f"sha256:{hashlib.sha256(content).hexdigest()}.{kind}"
    with writes.writing():
        lock_names([f"artifacts {agent.pk}"])
        if artifact := files.find(agent.pk, reference):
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
