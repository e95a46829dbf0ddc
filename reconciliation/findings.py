"""What a probe's reply proves. All pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from approvals.execution.lookups import Page, Reading
from approvals.models import Attempt
from approvals.states import Branch
from catalog.expressions import Expression, ExpressionError, Scope
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.wording import sentence

APPLIED, ABSENT, NOTHING = "applied", "absent", ""
MOST_PAGES = 20


@dataclass(frozen=True, slots=True)
class Finding:
    seen: str
    why: str
    is_proof: bool = False
    result: Any = None
    clear_at: datetime | None = None  # until then, what was sent may still land or show
    needs_a_person: bool = False  # and more probing is unlikely to change that
    next_page: Page | None = None


def weigh(
    tool: ToolSpec,
    reading: Reading,
    scope: Scope,
    attempts: Sequence[Attempt],
    *,
    has_twin: bool,
    is_for_a_person: bool,
    has_moved: bool,
) -> Finding:
    """`attempts` are those that may have landed."""
    rules = tool.reconcile
    scope = scope.plus(probe=reading.reply.result, **reading.reply.variables)
    applied, absent = (reading.shows(rule, scope) is True for rule in (rules.applied_when, rules.absent_when))
    clear_at = _clear_at(tool, attempts)

    if applied == absent:
        why = "Both of the probe's rules matched." if applied else "Neither of the probe's rules matched."
        if reading.outcome.branch != Branch.SUCCESS:
            why = f"The probe failed. {reading.outcome.why}"
        return Finding(NOTHING, why, clear_at=clear_at, needs_a_person=not reading.is_possible)

    if absent and (unfinished := _rest_of_the_pages(tool, reading, scope)):
        return unfinished

    seen, rule = (APPLIED, rules.applied_when) if applied else (ABSENT, rules.absent_when)
    found = "The probe found it" if applied else "The probe didn't find it"
    if has_moved:
        return Finding(seen, f"{found}, but the service's address or tenant has changed since.", needs_a_person=True)
    if is_for_a_person:
        return Finding(seen, f"{found}, but the catalog wants a person to settle this one.", needs_a_person=True)
    if has_twin and not uses_key(tool, rule):
        return Finding(seen, f"{found}, but it can't tell this action from its twin.", needs_a_person=True)
    if applied:
        return Finding(APPLIED, f"{found}.", is_proof=True, result=_result(tool, scope))
    if reading.reply.is_scrubbed:
        return Finding(ABSENT, f"{found}, but a credential was removed from its reply.", needs_a_person=True)
    if doubt := _why_absence_is_no_proof(tool, attempts):
        return Finding(ABSENT, f"{found}, but {doubt}.", clear_at=clear_at, needs_a_person=_is_past(clear_at, reading))
    if not _is_past(clear_at, reading):
        return Finding(ABSENT, f"{found}, but it could still land.", clear_at=clear_at)
    return Finding(ABSENT, f"{found}, and it can no longer land.", is_proof=True)


def _rest_of_the_pages(tool: ToolSpec, reading: Reading, scope: Scope) -> Finding | None:
    """It isn't on this page. That makes it absent only if this page is plainly the last."""
    probe = tool.reconcile.probe
    if not (probe and probe.next_page):
        return None
    # "Not found" can stand for a whole empty listing. On a later page it may only mean that the cursor is stale.
    is_refused = reading.outcome.branch == Branch.REFUSED
    has_more = (None if reading.page else False) if is_refused else reading.shows(probe.more_when, scope)
    if has_more is False:
        return None
    number = reading.page["number"] if reading.page else 1
    seen = f"It isn't on page {number}"
    if has_more is None or reading.reply.is_scrubbed:
        return Finding(NOTHING, f"{seen}, but the probe can't tell whether it has seen everything.")
    if number >= MOST_PAGES:
        return Finding(NOTHING, f"{seen}, and a probe reads no more pages than that.", needs_a_person=True)
    try:
        arguments = exactjson.merged(reading.lookup.arguments, probe.next_page.mapping(scope))
    except ExpressionError as failure:
        return Finding(NOTHING, sentence(f"{seen}, and the next can't be asked for: {failure}"))
    page = Page(number=number + 1, arguments=arguments, since=reading.began_at.isoformat())
    return Finding(NOTHING, f"{seen}, and there are more.", next_page=page)


def uses_key(tool: ToolSpec, rule: Expression | None) -> bool:
    used = (rule, tool.reconcile.probe.arguments if tool.reconcile.probe else None)
    return any(expression and expression.mentions("action.key", "action.id") for expression in used)


def _why_absence_is_no_proof(tool: ToolSpec, attempts: Sequence[Attempt]) -> str:
    if not attempts:
        return "Lastcall didn't make the call, and can't know that it has ended"
    if any(attempt.branch == Branch.ACCEPTED for attempt in attempts):
        return "the destination accepted it, and may still carry it out"
    if any(attempt.ended_at is None for attempt in attempts):
        return "whoever was sending it never said that they had stopped, and could still send it"
    if tool.reconcile.settles_within is None:
        return "the catalog doesn't say how long a request can take to show"
    return ""


def _clear_at(tool: ToolSpec, attempts: Sequence[Attempt]) -> datetime | None:
    ends = [attempt.ended_at or attempt.started_at + tool.timeout for attempt in attempts]
    return max(ends) + (tool.reconcile.settles_within or timedelta()) if ends else None


def _is_past(clear_at: datetime | None, reading: Reading) -> bool:
    """It is when the probe began that counts: its answer may describe any moment since."""
    return clear_at is None or reading.began_at >= clear_at


def _result(tool: ToolSpec, scope: Scope) -> Any:
    try:
        return tool.reconcile.result.value(scope) if tool.reconcile.result else None
    except ExpressionError:
        return None
