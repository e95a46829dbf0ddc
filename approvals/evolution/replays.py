"""Recent real calls, put to a version that isn't published yet. Nothing is written or sent."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from approvals.intake.checks import Ruling, check
from approvals.masking import masked
from approvals.models import Action
from catalog.changes.plans import Plan
from catalog.spec.tools import ToolSpec
from core.unseen import one_line
from core.wording import counted

MOST_CALLS, MOST_SHOWN = 200, 20


@dataclass(frozen=True)
class Difference:
    action: Action
    was: str
    now: str
    why: str


@dataclass
class Replay:
    tool: str
    calls: int
    refused: list[Difference] = field(default_factory=list)
    rerouted: list[Difference] = field(default_factory=list)

    @property
    def differences(self) -> list[Difference]:
        return [*self.refused, *self.rerouted]

    @property
    def headline(self) -> str:
        recent = counted(self.calls, "recent call")
        if not self.differences:
            return f"Of {recent}, none would go differently."
        return f"Of {recent}, {len(self.refused)} would now be refused and {len(self.rerouted)} routed differently."


def replay(old: ToolSpec, new: ToolSpec) -> Replay:
    """Both versions rule on each call afresh, so that only what the change itself does is shown."""
    rows = Action.objects.filter(tool=new.name, version__major=old.version, compensates=None).select_related("agent")
    calls = list(rows.filter(purged_at=None).defer("content").order_by("-pk")[:MOST_CALLS])
    found = Replay(new.name, len(calls))
    # Masked, or the drafts that a maintainer tries could spell a secret out.
    for action in map(masked, calls):
        action.held_to_id = None
        was, now = _route(check(action, old)), _route(ruling := check(action, new))
        if was != now:
            why = ruling.denial["message"] if ruling.denial else " ".join(one["why"] for one in ruling.requirements)
            if ruling.denial and action.spec.has_secret_files:  # a draft without the marks would quote the file
                why = f"It breaks {', '.join(problem['clause'] for problem in ruling.denial['problems'])}."
            (found.refused if ruling.denial else found.rerouted).append(Difference(action, was, now, why))
    return found


def report(plan: Plan) -> Iterator[str]:
    for change in plan.tools:
        if change.old and (found := replay(change.old, change.spec)).calls:
            yield f"replay {found.tool}: {found.headline}"
            for one in found.differences[:MOST_SHOWN]:
                yield one_line(f"  {one.action.pk}: was {one.was}, now {one.now}. {one.why}".rstrip())


def _route(ruling: Ruling) -> str:
    if ruling.denial:
        return "refused"
    if ruling.awaits_before:
        return "decided after a read"
    most: dict[str, int] = {}
    for needed in ruling.requirements:
        group = needed["reviewers"] or ""
        most[group] = max(most.get(group, 0), needed["quorum"])
    if any(quorum >= most.get("", 0) for group, quorum in most.items() if group):
        most.pop("", None)  # those reviewers count as anyone too
    asked = [
        counted(quorum, "reviewer") + (f" from {group}" if group else "") for group, quorum in sorted(most.items())
    ]
    return f"put to {' and '.join(asked)}" if asked else "run unattended"
