"""Publishing drafts: what is ready, what isn't and why, and that what goes out is what the maintainer was shown."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from catalog.changes import drafts, files, publishing
from catalog.changes.plans import Plan, Unsound
from catalog.models import Draft, Unpublished, Version
from catalog.schemas import Problem
from catalog.spec.tools import ToolSpec
from core import exactjson, writes
from core.accounts.models import Actor, User
from core.audit.trail import record
from core.errors import Conflict, Invalid

OVERTAKEN = "A newer version was published after this draft was started. Open the editor, which merges them, and save."
CHANGED = "This changed after you opened the page, so nothing was published. Here it is as it stands now."


@dataclass(frozen=True)
class Review:
    plan: Plan
    ready: dict[str, Draft]
    blocked: dict[str, list[Problem]]

    @property
    def digest(self) -> str:
        revisions = {name: draft.revision for name, draft in self.ready.items()}
        return exactjson.fingerprint(revisions, {change.tool.name: change.digest for change in self.plan.tools})


def partners(source: Mapping[str, Any]) -> dict[str, str]:
    """The tools that a draft names, by key. Unlike `ToolSpec.named_tools`, it needs no valid tool."""
    parts = {key: source.get(key) for key in ("before", "compensation")}
    parts["reconcile.probe"] = (source.get("reconcile") or {}).get("probe")
    return {key: str(part["tool"]) for key, part in parts.items() if part and "tool" in part}


def review(names: Collection[str]) -> Review:
    """These tools' drafts, with those of the unpublished tools that they rely on."""
    found = _with_partners(names)
    blocked = {name: [Problem("", OVERTAKEN)] for name, draft in found.items() if drafts.is_overtaken(draft)}
    while True:
        ready = _reachable(names, found, blocked)
        if len(ready) > files.MAX_TOOLS:
            raise Invalid(f"At most {files.MAX_TOOLS:,} drafts can be published at once. Narrow the filters.")
        try:
            plan = publishing.plan({"tools": [draft.source | {"name": name} for name, draft in ready.items()]})
            break
        except Unsound as unsound:
            for subject, problem in unsound.problems:
                for name, told in _blame(subject.removeprefix("tool "), problem, ready):
                    blocked.setdefault(name, []).append(told)
    for change in plan.tools:
        change.asked_by = asker(ready[change.tool.name], change.digest)
    return Review(plan, ready, blocked)


def drafted_spec(draft: Draft) -> ToolSpec | None:
    """What a draft would be as a version, if it can be read at all."""
    try:
        return ToolSpec.read(draft.service.spec.complete(ToolSpec.read(draft.source | {"name": draft.tool.name})))
    except ValidationError:
        return None


def asker(draft: Unpublished, digest: str) -> User | None:
    return draft.asked_by if draft.asked_digest == digest else None


def _is_live(draft: Draft) -> bool:
    return draft.tool.current_id is not None and not draft.tool.is_retired


def _with_partners(names: Collection[str]) -> dict[str, Draft]:
    rows = Draft.objects.select_related("tool__current", "based_on", "asked_by")
    rows = rows.defer("tool__upstream", "tool__current__complete", "based_on__complete")
    found = {draft.tool.name: draft for draft in rows.filter(tool__name__in=list(names))}
    latest = list(found.values())
    while wanted := {name for draft in latest for name in partners(draft.source).values()} - found.keys():
        latest = [draft for draft in rows.filter(tool__name__in=wanted) if not _is_live(draft)]
        found |= {draft.tool.name: draft for draft in latest}
    return found


def _reachable(names: Iterable[str], found: dict[str, Draft], blocked: Collection[str]) -> dict[str, Draft]:
    ready, waiting = {}, list(names)
    while waiting:
        if (name := waiting.pop()) in found and name not in blocked and name not in ready:
            ready[name] = found[name]
            waiting += partners(found[name].source).values()
    return dict(sorted(ready.items()))


def _blame(name: str, problem: Problem, ready: dict[str, Draft]) -> list[tuple[str, Problem]]:
    """A problem in a published tool is laid on the drafts that would cause it. At least one draft gets each."""
    if name in ready:
        return [(name, problem)]
    relied_on = Version.objects.live().filter(tool__name=name).values_list("relies_on", flat=True).first() or ()
    told = Problem("", f"This would break {name}, at {problem.field}: {problem.message}")
    return [(cause, told) for cause in ready.keys() & relied_on or ready]


def publish(shown: Review, *, seen_digest: str, note: str, by: Actor) -> bool:
    """Publish all that is ready. If some of it needs a second maintainer, ask for one instead, and return False."""
    if not shown.ready:
        raise Conflict("None of these drafts is ready, or a colleague has already dealt with them.")
    ensure_explained(shown.plan, note)
    with drafts.changing(by) as maintainer:
        rows = Draft.objects.filter(pk__in=[draft.pk for draft in shown.ready.values()])
        stored = set(rows.values_list("revision", flat=True))
        if shown.digest != seen_digest or stored != {draft.revision for draft in shown.ready.values()}:
            raise Conflict(CHANGED)
        if not shown.plan.lacks_a_second(by):
            publishing.publish(shown.plan, by=by, note=note)
            rows.delete()
            return True
        for change in shown.plan.tools:
            draft = shown.ready[change.tool.name]
            writes.update(draft, asked_by_id=maintainer.pk, asked_digest=change.digest, asked_note=note)
            record("tool.second_asked", change.tool.ref, actor=by, name=change.tool.name)
        return False


def ensure_explained(plan: Plan, note: str) -> None:
    if exactjson.storable(note) != note or len(note) > 2000:
        raise Invalid("A note is at most 2,000 characters of plain text.")
    if plan.loosening and not note:
        raise Invalid("This loosens safety, so say why in the note.")
