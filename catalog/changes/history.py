"""Going back to an old version of a tool, and retiring one."""

from catalog.changes import drafts
from catalog.models import Draft, OldMajor, Tool, Version
from core import writes
from core.accounts.models import Actor
from core.audit.trail import record
from core.errors import Conflict, Invalid, NotFound


def version(tool: Tool, number: int) -> Version:
    if not (found := tool.versions.select_related("service").filter(number=number).first()):
        raise NotFound(f"{tool.name} has no version {number}.")
    return found


def go_back(name: str, number: int, *, by: Actor) -> Draft:
    """Draft what an old version said. It is then checked and published like any other change."""
    with drafts.changing(by):
        found = drafts.find(name)
        if found.draft:
            raise Conflict(f"{found.draft.saved_by} has a draft of {name}. Publish or discard that first.")
        old = version(found.tool, number)
        # A major version never goes down. If going back breaks callers, publishing asks for it to be raised.
        major = found.tool.current.major if found.tool.current else old.major
        source = old.source if major == old.major else old.source | {"version": major}
        return drafts.save(found.tool, old.service, source, over=None, by=by)


def retire(name: str, *, seen_revision: str, by: Actor) -> None:
    with drafts.changing(by):
        found = drafts.find(name)
        found.ensure_unchanged(seen_revision)
        if not found.tool.current or found.tool.is_retired:
            raise Conflict(f"{name} isn't published, so there is nothing to retire.")
        if others := dependents(name):
            raise Invalid(f"{name} can't be retired while these tools rely on it: {', '.join(others[:20])}.")
        writes.update(found.tool, is_retired=True)
        record("tool.retired", found.tool.ref, actor=by, name=found.tool.name)


def dependents(name: str) -> list[str]:
    live = Version.objects.live().values_list("tool__name", "relies_on")
    found = [other for other, named in live if name in named and other != name]
    old = OldMajor.objects.filter(is_retired=False, version__tool__is_retired=False).exclude(version__tool__name=name)
    pinnable = old.values_list("version__tool__name", "version__major", "version__relies_on")
    return sorted([*found, *(f"{other}@{major}" for other, major, named in pinnable if name in named)])
