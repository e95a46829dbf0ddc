"""How long a file is kept: while anything refers to it, and for the retention period after its last use."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from approvals.artifacts.files import REFERENCE
from approvals.models import Action, Artifact
from core import exactjson


def renew(agent_id: int, value: Any) -> None:
    """Call this in the transaction that stores `value`, before checking that the files which it names exist.

    A purge that is under way has then either removed a file already, or leaves it alone.
    """
    if references := _references_in(value):
        Artifact.objects.filter(agent=agent_id, reference__in=references).update(uploaded_at=timezone.now())


def renew_for(action: Action, arguments: dict[str, Any]) -> None:
    if action.version_id and action.spec.artifacts:
        renew(action.agent_id, arguments)


def remove_unused(since: datetime, holders: Iterable[tuple[QuerySet[Any], str]]) -> None:
    """`holders` are the rows, each with its column of JSON, in which a reference keeps a file."""
    old = list(Artifact.objects.filter(uploaded_at__lt=since).values_list("pk", "reference", "uploaded_at"))
    if not old:
        return
    used: set[str] = set()
    for rows, column in holders:
        for value in rows.filter(**{f"{column}__contains": "sha256:"}).values_list(column, flat=True).iterator():
            used |= _references_in(value)
    for pk, reference, uploaded_at in old:
        if reference not in used:
            # A reference that was stored too late for the search above has renewed its file.
            Artifact.objects.filter(pk=pk, uploaded_at=uploaded_at).delete()


def _references_in(value: Any) -> set[str]:
    return set(REFERENCE.findall(exactjson.dumps(value)))
