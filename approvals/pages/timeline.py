"""An action's story in order, from its audit events, decisions, attempts, lookups and tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise

from django.db.models import Q

from approvals.masking import Masking
from approvals.models import Action, Attempt, Decision, Lookup, Task, Verdict
from approvals.states import Branch, State
from core.audit.models import Event

# What each event says: its sentence, icon and tone. A kind that is in neither table is shown by its name.
EVENTS = {
    "action.denied": ("Denied, without asking anyone", "cross", "bad"),
    "action.pending": ("Put before reviewers again", "person", "warn"),
    "action.asked_again": ("Put before reviewers again", "person", "warn"),
    "action.edited": ("{who} edited the arguments", "edit", "plain"),
    "action.taken": ("{who} claimed it", "person", "plain"),
    "action.released": ("{who} released it", "person", "plain"),
    "action.escalated": ("Escalated to {to}, whose members may now decide too", "person", "warn"),
    "action.ready": ("Cleared to be sent", "send", "plain"),
    "action.accepted": ("The destination accepted it, and had yet to finish", "clock", "plain"),
    "action.unknown": ("Its outcome became unknown", "question", "warn"),
    "action.late_reply": ("A reply arrived late", "clock", "warn"),
    "action.probe_asked": ("{who} asked for a probe", "search", "plain"),
    "action.succeeded": ("Succeeded", "check", "good"),
    "action.failed": ("Failed, with no effect", "cross", "bad"),
    "action.partial": ("Settled as partly done", "half", "warn"),
    "action.expired": ("Expired", "clock", "plain"),
    "action.cancelled": ("Cancelled by {who}", "undo", "plain"),
    "action.unclaimed": ("The agent didn't take it up in time", "clock", "warn"),
    "action.undo_asked": ("{who} asked for it to be undone", "undo", "plain"),
    "action.compensated": ("Recorded as compensated for, by {who}", "undo", "plain"),
    "action.applied": ("Its effect turned out to stand after all", "alert", "warn"),
    "action.skipped": ("{who} let its saga go on without it", "person", "plain"),
    "action.left_standing": ("{who} accepted that its effect remains", "person", "warn"),
    "action.purged": ("Its arguments, result and notes were removed, as they had grown old", "clock", "plain"),
    "task.assigned": ("{who} gave the task a new owner", "person", "plain"),
}
TOLD_BY_ROWS = {
    *("action.running", "action.voted", "action.rejected", "action.looked", "action.probed", "action.resolved"),
    *("action.covered", "task.opened", "task.closed"),
}
BRANCHES = {
    "": ("sent, with no reply yet", "plain"),
    Branch.SUCCESS: ("went through", "good"),
    Branch.RETRYABLE: ("didn't get through", "plain"),
    Branch.REFUSED: ("was refused", "bad"),
    Branch.IN_DOUBT: ("may or may not have landed", "warn"),
    Branch.ACCEPTED: ("was accepted", "plain"),
}
LOOKUPS: dict[str, str] = {
    Lookup.Purpose.BEFORE: "Looked first",
    Lookup.Purpose.PROBE: "Probed",
    Lookup.Purpose.LIMIT: "Checked the point of no return",
    Lookup.Purpose.CURRENT: "Read the current value",
}
ANSWERS = {"applied": "it happened", "not_applied": "it didn't happen", "partial": "it partly happened"}
MOVED, OPENED, CLOSED = "moved", "opened", "closed"
MOVES = {f"action.{state}" for state in State}
TOGETHER = timedelta(seconds=1)


@dataclass(frozen=True)
class Moment:
    at: datetime
    text: str
    icon: str = "dot"
    tone: str = "plain"
    why: str = ""
    note: str = ""  # a person's words
    reply: str = ""
    tool: str = ""  # that gave the reply, if not the action's own
    key: str = ""  # names its reply on the page, so that a live update leaves it open
    role: str = ""  # MOVED, OPENED or CLOSED, where that decides its place


def of(action: Action, tasks: Sequence[Task], masking: Masking) -> list[Moment]:
    events = Event.objects.filter(subject__in=[action.pk, *(task.pk for task in tasks)]).exclude(kind__in=TOLD_BY_ROWS)
    # A yes passed on to a compensation that asks for its own was never anybody's decision on it.
    decisions = action.decisions.select_related("reviewer").exclude(Q(is_inherited=True) & ~Q(digest=action.digest))
    origin = (
        ("Proposed as a compensation", "undo")
        if action.compensates_id
        else (f"{action.agent.name} proposed it", "agent")
    )
    attempts = action.attempts.all()
    if any(task.kind == Task.Kind.MANUAL for task in tasks):
        attempts = attempts.exclude(branch="")  # handed to a person, so nothing was sent and no reply is due
    moments = [
        Moment(action.created_at, *origin),
        *(_decision(decision, action) for decision in decisions),
        *(_event(event) for event in events.order_by("pk") if event.kind != "action.pending" or "was" in event.data),
        *map(_attempt, attempts),
        *map(_lookup, action.lookups.all()),
        *(moment for task in tasks for moment in _task(task)),
    ]
    moments = [
        replace(one, why=masking.text(one.why), note=masking.text(one.note), reply=masking.reply(one.reply, one.tool))
        for one in moments
    ]
    return _causes_first(sorted(moments, key=lambda moment: moment.at))


def _causes_first(moments: list[Moment]) -> list[Moment]:
    """One transaction opens a task just before the move that calls for it, and closes one just after its answer's."""
    told = list(moments)
    for index, (first, second) in enumerate(pairwise(moments)):
        is_reversed = (first.role, second.role) in ((OPENED, MOVED), (MOVED, CLOSED))
        if is_reversed and second.at - first.at < TOGETHER and told[index] is first:
            told[index : index + 2] = second, first
    return told


def _event(event: Event) -> Moment:
    if event.kind not in EVENTS:
        return Moment(event.at, f"{event.kind.partition('.')[2].replace('_', ' ').capitalize()}, by {event.actor_name}")
    text, icon, tone = EVENTS[event.kind]
    text = text.format(who=event.actor_name, to=event.data.get("to"))
    return Moment(event.at, text, icon, tone, role=MOVED if event.kind in MOVES else "")


def _decision(decision: Decision, action: Action) -> Moment:
    verb, icon, tone = (
        ("approved", "check", "good") if decision.verdict == Verdict.APPROVE else ("rejected", "cross", "bad")
    )
    void = "" if decision.digest == action.digest else "The action has changed since, so this no longer counts."
    name = decision.reviewer.name
    in_advance = "standing" if decision.standing_id else "earlier" if decision.is_inherited else ""
    text = f"{name}'s {in_advance} approval covers it" if in_advance else f"{name} {verb} it"
    return Moment(decision.created_at, text, icon, tone, void, decision.note)


def _attempt(attempt: Attempt) -> Moment:
    text, tone = BRANCHES.get(attempt.branch, (attempt.branch, "plain"))
    why = f"{attempt.why} It was later found to have had no effect." if attempt.is_ruled_out else attempt.why
    return Moment(
        attempt.started_at, f"Attempt {attempt.number} {text}", "send", tone, why, reply=attempt.reply, key=attempt.pk
    )


def _lookup(lookup: Lookup) -> Moment:
    text = f"{LOOKUPS.get(lookup.purpose, 'Looked')} with {lookup.tool}"
    icon = "search" if lookup.purpose == Lookup.Purpose.PROBE else "eye"
    return Moment(
        lookup.started_at, text, icon, why=lookup.why, reply=lookup.reply, tool=lookup.tool, key=f"lookup-{lookup.pk}"
    )


def _task(task: Task) -> Iterator[Moment]:
    yield Moment(task.opened_at, f"A task was opened: {task.get_kind_display().lower()}", "person", role=OPENED)
    if task.closed_at:
        answer = ANSWERS.get(task.answer, task.answer.replace("_", " "))
        yield Moment(
            task.closed_at, f"{task.closed_by} closed the task: {answer}", "person", note=task.note, role=CLOSED
        )
