"""Asking the destination what really happened."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils import timezone

from approvals import access, locks, tasks
from approvals.execution import lanes, lookups
from approvals.execution.calls import Call
from approvals.execution.lookups import Reading
from approvals.execution.outcomes import Outcome, backoff
from approvals.execution.settlement import is_for_a_person, lose_track, probe_due, settle
from approvals.intake import twins
from approvals.models import Action, Lookup, Task
from approvals.moves import keep_waiting
from approvals.states import Branch, State, Wait
from catalog.models import Service
from catalog.spec.tools import Retry
from core import writes
from core.accounts.models import WORKER, Actor
from core.audit.trail import record
from core.wording import span
from reconciliation import findings
from reconciliation.findings import Finding

PROBES_BEFORE_ASKING = 3
MOST_PROBES = 25


def probe(actions: Sequence[Action]) -> list[Call]:
    """Handle actions that are unknown, or accepted and not yet finished."""
    calls = []
    for action in actions:
        wanted = action.spec.reconcile.probe
        if action.state == State.RUNNING and timezone.now() >= _completion_deadline(action):
            waited = span(action.spec.outcomes.pending_for)
            why = f"The destination accepted it, but hasn't been seen to finish in {waited}."
            lose_track(action, why, actor=WORKER, ask=True)
        elif not wanted:
            keep_waiting(action, waiting_for=Wait.COMPLETION, due_at=_completion_deadline(action))
        else:
            last = action.lookups.order_by("pk").only("action", "next_page").last() if wanted.next_page else None
            page = last.next_page if last else None
            calls += lookups.start(action, Lookup.Purpose.PROBE, wanted.tool, wanted.arguments, _weigh, page=page)
    return calls


def probe_now(action_ids: Sequence[str], *, by: Actor) -> int:
    """Put these unknown actions' probes first in line. Returns how many had one."""
    user = access.reviewer(by)
    with writes.writing():
        found = locks.actions(action_ids).values()
        unknown = [action for action in found if action.state == State.UNKNOWN and action.spec.reconcile.probe]
        for action in unknown:
            keep_waiting(action, **probe_due(action, action.created_at))
            record("action.probe_asked", action.pk, actor=user)
        lanes.end_pauses({action.lane for action in unknown})
    return len(unknown)


def _weigh(action: Action, reading: Reading) -> None:
    attempts = [attempt for attempt in action.attempts.all() if attempt.may_have_landed]
    moved = Service.objects.filter(pk=action.service_id or 0).exclude(destination=action.destination).exists()
    finding = findings.weigh(
        action.spec,
        reading,
        action.scope(),
        attempts,
        has_twin=twins.could_pass_for(action),
        is_for_a_person=is_for_a_person(action),
        has_moved=moved,
    )
    reading.lookup.finding, reading.lookup.why = finding.seen, finding.why
    if finding.next_page:  # all the pages count as one probe
        reading.lookup.next_page = finding.next_page
        keep_waiting(action, **probe_due(action, waiting_for=action.waiting_for), lookup_count=action.lookup_count - 1)
        return
    record("action.probed", action.pk, actor=WORKER, seen=finding.seen, proof=finding.is_proof)
    if not finding.is_proof:
        _look_again(action, reading, finding)
    elif finding.seen == findings.APPLIED:
        applied = Outcome(Branch.SUCCESS, finding.why, finding.result, is_result_lost=finding.result is None)
        settle(action, applied, actor=WORKER)
    else:
        again = action.attempt_count < action.spec.retry.max_attempts
        settle(action, Outcome(Branch.ABSENT, finding.why, send_again=again), actor=WORKER)


def _look_again(action: Action, reading: Reading, finding: Finding) -> None:
    now, policy = timezone.now(), action.spec.retry
    at = now + max(backoff(policy, action.lookup_count), reading.outcome.retry_after or timedelta())
    if action.state == State.RUNNING:
        at = min(at, _completion_deadline(action))
    elif finding.clear_at and finding.clear_at > reading.began_at and not finding.needs_a_person:
        at = min(at, finding.clear_at) if finding.seen else at  # it may yet land, or show
    elif finding.needs_a_person or action.lookup_count >= _patience(reading, policy):
        tasks.open_task(Task.Kind.UNKNOWN, f"{action.error['message']} {finding.why}", action=action)
        # Probing goes on behind the task, as finding the effect later still saves the person the work.
        if action.lookup_count >= MOST_PROBES or not reading.is_possible:
            keep_waiting(action, waiting_for=Wait.PERSON, due_at=None)
            return
    keep_waiting(action, **probe_due(action, at, action.waiting_for))


def _patience(reading: Reading, policy: Retry) -> int:
    """A probe that can't get through is given longer than one that answers and settles nothing."""
    answered = reading.outcome.branch in (Branch.SUCCESS, Branch.REFUSED)
    return PROBES_BEFORE_ASKING + (0 if answered else policy.max_attempts)


def _completion_deadline(action: Action) -> datetime:
    accepted_at = action.attempts.get(number=action.attempt_count).ended_at
    assert accepted_at is not None
    return accepted_at + action.spec.outcomes.pending_for
