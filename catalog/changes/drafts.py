"""Saving a tool's one draft, without ever overwriting what a colleague saved."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.utils import timezone
from pydantic import ValidationError

from catalog.models import LOCK, Draft, Service, Tool
from catalog.spec.tools import Outcomes, ToolSpec
from catalog.spec.values import problems_in
from core import exactjson, writes
from core.accounts.models import Actor, Role, User
from core.accounts.roles import person
from core.audit.trail import record
from core.errors import Conflict, Invalid, NotFound
from core.sql import lock_names


@dataclass(frozen=True)
class Working:
    """A tool as a maintainer finds it: its draft if it has one, and otherwise what is published."""

    tool: Tool
    draft: Draft | None

    @property
    def source(self) -> dict[str, Any]:
        latest = self.draft or self.tool.current
        return latest.source if latest else {"name": self.tool.name}

    @property
    def service(self) -> Service:
        latest = self.draft or self.tool.current
        assert latest
        return latest.service

    @property
    def revision(self) -> str:
        return f"{self.draft.revision if self.draft else ''}.{self.tool.current_id}"

    def ensure_unchanged(self, seen_revision: str) -> None:
        if self.revision != seen_revision:
            is_theirs = self.draft and not seen_revision.startswith(self.draft.revision)
            did = f"{self.draft.saved_by} saved a draft of" if self.draft and is_theirs else "Someone else changed"
            raise Conflict(f"{did} {self.tool.name} after you opened this page.")


def is_overtaken(draft: Draft) -> bool:
    """Whether publishing it as it is would undo what was published after it was started."""
    current, start = draft.tool.current, draft.based_on
    return current is not None and (start is None or (start != current and start.source != current.source))


def find(name: str) -> Working:
    tools = Tool.objects.select_related("current__service", "draft__service", "draft__based_on")
    if "\0" in name or not (tool := tools.exclude(current=None, draft=None).filter(name=name).first()):
        raise NotFound("There is no such tool.")
    return Working(tool, getattr(tool, "draft", None))


@contextmanager
def changing(by: Actor) -> Iterator[User]:
    """The transaction in which a maintainer, and nobody else meanwhile, changes the catalog."""
    maintainer = person(by, Role.MAINTAINER)
    with writes.writing():
        lock_names([LOCK])
        yield maintainer


def save(
    tool: Tool, service: Service, source: dict[str, Any], *, over: Draft | None, by: Actor, **fields: Any
) -> Draft:
    """`over` is the draft that is being replaced, read under the catalog's lock in this transaction."""
    fields |= {"revision": secrets.token_hex(8), "saved_by": by.name, "saved_at": timezone.now()}
    fields |= {"description": exactjson.storable(str(source.get("description", ""))), "asked_by": None}
    record("tool.drafted", tool.ref, actor=by, name=tool.name)
    if over is None:
        fields.setdefault("based_on_id", tool.current_id)
        return writes.insert(Draft(tool=tool, service=service, source=source, **fields))
    writes.update(over, only_if=("revision",), service=service, source=source, **fields)
    return over


def start(name: str, service_name: str, *, by: Actor) -> Draft:
    """A new tool, which says nothing yet."""
    source = {"name": name, "service": service_name}
    try:
        ToolSpec.read(source | {"service": "any"})
    except ValidationError:
        raise Invalid("A name is up to 128 letters, digits and _ . - with no spaces.") from None
    with changing(by):
        service = service_named(service_name)
        tool, _ = Tool.objects.get_or_create(name=name)
        if tool.current_id or hasattr(tool, "draft"):
            raise Conflict(f"There is already a tool named {name}.")
        return save(tool, service, source, over=None, by=by)


def service_named(name: str) -> Service:
    if "\0" in name or not (service := Service.objects.filter(name=name).first()):
        raise NotFound("There is no such service.")
    return service


def edit(name: str, source: dict[str, Any], *, seen_revision: str, by: Actor) -> Draft:
    """`source` was written with the published version in view, so the draft now starts from that."""
    with changing(by):
        found = find(name)
        found.ensure_unchanged(seen_revision)
        service = service_named(source.get("service", ""))
        source = {"name": name} | source
        # Otherwise confirming suggestions in bulk would overwrite what was just answered by hand.
        answered = {key for key in source | found.source if source.get(key) != found.source.get(key)}
        waiting = found.draft.suggestions if found.draft else []
        still_open = [one for one in waiting if answered.isdisjoint(one["changes"])]
        start = found.tool.current_id
        return save(found.tool, service, source, over=found.draft, by=by, based_on_id=start, suggestions=still_open)


def discard(name: str, *, seen_revision: str, by: Actor) -> None:
    with changing(by):
        found = find(name)
        found.ensure_unchanged(seen_revision)
        if not found.draft:
            raise Conflict(f"{name} has no draft.")
        record("tool.draft_discarded", found.tool.ref, actor=by, name=found.tool.name)
        (found.draft if found.tool.current_id else found.tool).delete()


def add_refusal(tool_name: str, rule: str, *, by: Actor) -> Draft:
    """Draft that a reply which meets `rule` is a refusal, besides those that already are."""
    with changing(by):
        found = find(tool_name)
        # A tool's own rule replaces its service's, so the service's has to be carried over.
        inherited = found.service.source.get("defaults", {}).get("outcomes", {})
        earlier = (inherited | found.source.get("outcomes", {})).get("refused_when", "")
        either = _either(earlier, rule.strip()) if earlier else rule.strip()
        try:
            Outcomes.read({"refused_when": either})
        except ValidationError as error:
            raise Invalid(problems_in(error)[0].message) from None
        source = exactjson.merged(found.source, {"outcomes": {"refused_when": either}})
        return save(found.tool, found.service, source, over=found.draft, by=by)


def _either(earlier: str, rule: str) -> str:
    """One rule to a line, since one may end in a comment. Only `? :` binds more loosely than `||`."""
    first, second = (f"({text}\n)" if "?" in text else text for text in (earlier, rule))
    return earlier if earlier == rule or f"|| {second}\n" in f"|| {earlier}\n" else f"{first}\n|| {second}"
