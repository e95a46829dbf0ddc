"""What each tool's answers come to: who is asked, and who settles an unknown outcome."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from catalog.models import Version, spec_without_schemas
from catalog.spec.tools import Repeat, Risk, ToolSpec
from core.wording import span

Asks = Literal["always", "by_rule", "never"]
Needs = Literal["always", "sometimes", "never"]


@dataclass(frozen=True, slots=True)
class Stance:
    undo: str
    asks: Asks
    compensation: str
    limit: str  # when compensation stops being possible
    needs_a_person: Needs  # after a lost reply
    recovery: str


def asks(tool: ToolSpec) -> Asks:
    if tool.beyond_boundary or tool.risk == Risk.HIGH or any(rule.when is None for rule in tool.approval.rules):
        return "always"
    return "by_rule" if tool.approval.rules else "never"


def recovery(tool: ToolSpec) -> tuple[Needs, str]:
    """What follows one lost reply. Whatever this says, a person is asked in the end if the destination stays silent."""
    reconcile = tool.reconcile
    may_resend = tool.retry.max_attempts > 1
    if not tool.writes:
        return "never", "It is read again."
    if may_resend and tool.repeat == Repeat.SAFE:
        return "never", "It is sent again, which is safe."
    kept_for = tool.key.kept_for if tool.key and tool.repeat == Repeat.WITH_KEY else None
    # The first call may use up its time-out, and the second must still land while the key is kept.
    if may_resend and kept_for and kept_for > 2 * tool.timeout + (reconcile.settles_within or timedelta()):
        return "never", f"It is sent again under the same key, for up to {span(kept_for)}."
    proves_absence = reconcile.absent_when is not None and reconcile.settles_within is not None
    if not reconcile.probe or not (reconcile.applied_when or proves_absence):
        return "always", "A person finds out what happened."
    probe = reconcile.probe.tool
    if not proves_absence:
        return "sometimes", f"{probe} can show that it happened. If it shows nothing, a person decides."
    if not reconcile.applied_when:
        return "sometimes", f"{probe} can show that it didn't happen. Otherwise a person decides."
    if reconcile.manual_when:
        return "sometimes", f"{probe} settles it, but a person does when {reconcile.manual_when.source}"
    return "never", f"{probe} shows whether it happened."


def stance(tool: ToolSpec) -> Stance:
    limit = tool.point_of_no_return
    terms = [
        f"for {span(limit.after)}" if limit and limit.after else "",
        "on a condition" if limit and limit.when else "",
    ]
    compensation = tool.compensation.tool if tool.compensation else ""
    return Stance(tool.undo, asks(tool), compensation, ", ".join(filter(None, terms)), *recovery(tool))


_by_version: dict[str, Stance] = {}  # versions never change, and a stance is a few words


def stances(version_ids: Collection[str]) -> dict[str, Stance]:
    if missing := set(version_ids) - _by_version.keys():
        for pk, complete in Version.objects.filter(pk__in=missing).values_list("pk", "complete").iterator():
            _by_version[pk] = stance(spec_without_schemas(complete))
    return {pk: _by_version[pk] for pk in version_ids}
