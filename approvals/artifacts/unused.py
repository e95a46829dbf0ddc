"""Removing the files that nothing refers to any more."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from approvals.artifacts.files import REFERENCE
from approvals.models import Artifact
from core import exactjson


def remove(uploaded_before: datetime, holders: Iterable[tuple[QuerySet[Any], str]]) -> None:
    """`holders` are the rows, each with its column of JSON, in which a reference keeps a file."""
    old = Artifact.objects.filter(uploaded_at__lt=uploaded_before)
    if not old.exists():
        return
    used: set[str] = set()
    for rows, column in holders:
        for value in rows.filter(**{f"{column}__contains": "sha256:"}).values_list(column, flat=True).iterator():
            used.update(REFERENCE.findall(exactjson.dumps(value)))
    for pk, reference in list(old.values_list("pk", "reference")):
        if reference not in used:
            old.filter(pk=pk).delete()
