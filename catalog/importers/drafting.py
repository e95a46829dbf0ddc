"""Carrying out an import: all of its drafts and its new service, or nothing."""

from typing import Any

from catalog.changes import drafts, publishing
from catalog.importers import previews, targets
from catalog.importers.previews import Entry, Preview
from catalog.importers.sources import Document, Place
from catalog.models import LOCK, Service, Tool
from core import writes
from core.accounts.models import Actor
from core.errors import Conflict
from core.sql import lock_names


def draft(preview: Preview, *, by: Actor, credentials: dict[Place, Any] | None = None) -> None:
    """`credentials` are for a service that doesn't exist yet."""
    if not (entries := preview.to_draft):
        return
    service = preview.existing
    addition = None
    if not service:
        addition = publishing.plan({"services": [targets.with_credentials(preview.service, credentials or {})]})
    with writes.writing():
        lock_names([LOCK])
        if previews.revision() != preview.based_on:
            raise Conflict("Someone else changed the catalog just now. Nothing was imported; try again.")
        if addition:
            publishing.publish(addition, by=by)
        service = service or Service.objects.get(name=preview.service.name)
        # A tool whose only draft was discarded may have left its row.
        empty = {tool.name: tool for tool in Tool.objects.filter(current=None, draft=None)}
        known = empty | {entry.name: entry.tool for entry in entries if entry.tool}
        new = [
            Tool(name=entry.name, upstream=_upstream(entry, preview)) for entry in entries if entry.name not in known
        ]
        tools = known | {tool.name: tool for tool in Tool.objects.bulk_create(new, batch_size=500)}
        for entry in entries:
            if entry.name in known:
                writes.update(known[entry.name], upstream=_upstream(entry, preview))
            earlier = getattr(entry.tool, "draft", None)
            # Changes from an earlier import that nobody has published yet are still news.
            keys = {change["key"] for change in entry.changes}
            unread = [change for change in earlier.upstream_changes if change["key"] not in keys] if earlier else []
            details = {"suggestions": entry.suggestions, "upstream_changes": unread + entry.changes}
            drafts.save(tools[entry.name], service, entry.document, over=earlier, by=by, **details)


def _upstream(entry: Entry, preview: Preview) -> Document:
    operation = entry.operation
    identity = {"id": operation.id, "route": operation.route, "part": operation.part}
    said = {"hints": operation.hints, "document": entry.imported, "suggestions": entry.offered}
    overruled = {one.name: one.is_supplied for one in preview.candidates_in(entry) if one.is_overruled}
    return identity | said | {"overruled": overruled}
