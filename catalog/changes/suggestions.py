"""What an import guessed about a tool. None of it counts until a maintainer confirms it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from catalog.changes import drafts
from catalog.models import Draft
from core import exactjson
from core.accounts.models import Actor


@dataclass(frozen=True)
class Suggestion:
    tool: str
    kind: str
    changes: dict[str, Any]
    why: str

    @property
    def ticket(self) -> str:
        """Names exactly this suggestion, so that one which a re-import has changed is not confirmed unseen."""
        return f"{self.tool}:{exactjson.fingerprint(self.kind, self.changes)[:16]}"

    @property
    def settings(self) -> list[tuple[str, str]]:
        return list(_flattened(self.changes, ()))


def _flattened(changes: dict[str, Any], path: exactjson.Path) -> Iterator[tuple[str, str]]:
    for key, value in changes.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, (*path, key))
        else:
            yield exactjson.field_name((*path, key)), value if isinstance(value, str) else exactjson.dumps(value)


def of(tool: str, stored: list[dict[str, Any]]) -> list[Suggestion]:
    return [Suggestion(tool, one["kind"], one["changes"], one["why"]) for one in stored]


def settle(tickets: Iterable[str], *, confirm: bool, by: Actor) -> int:
    """Confirm or dismiss suggestions. Returns how many of them were still there."""
    chosen: dict[str, set[str]] = defaultdict(set)
    for ticket in tickets:
        chosen[exactjson.storable(ticket.partition(":")[0])].add(ticket)
    settled = 0
    with drafts.changing(by):
        found = Draft.objects.filter(tool__name__in=list(chosen)).select_related("tool", "service")
        for draft in list(found.defer("tool__upstream")):
            source, left = draft.source, []
            for stored, one in zip(draft.suggestions, of(draft.tool.name, draft.suggestions), strict=True):
                if one.ticket not in chosen[one.tool]:
                    left.append(stored)
                elif confirm:
                    source = exactjson.merged(source, one.changes)
            if count := len(draft.suggestions) - len(left):
                drafts.save(draft.tool, draft.service, source, over=draft, by=by, suggestions=left)
                settled += count
    return settled
