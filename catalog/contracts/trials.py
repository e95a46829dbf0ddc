"""The life of a test run. One that is cut short is never resumed, since its last write may have landed."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Max, QuerySet
from django.utils import timezone

from catalog.changes import drafts, publishing, reviews
from catalog.changes.plans import Plan, Unsound
from catalog.contracts import subjects
from catalog.contracts.subjects import Subject
from catalog.models import Draft, Trial
from core import due, writes
from core.accounts.models import WORKER, Actor
from core.audit.trail import record
from core.errors import Conflict, Invalid

State = Trial.State
INTERRUPTED = "Lastcall was stopped while it ran, so it proves nothing. Run it again."


def plan_of_drafts(names: Sequence[str]) -> Plan:
    """The catalog as it would be with these tools' drafts published."""
    drafted = list(Draft.objects.filter(tool__name__in=names).values_list("tool__name", flat=True))
    if not drafted:
        return publishing.plan({})
    review = reviews.review(drafted)
    if review.blocked:
        raise Unsound([(f"draft {name}", one) for name, problems in review.blocked.items() for one in problems])
    return review.plan


def start(name: str, *, by: Actor) -> Trial:
    """Queue a run of a tool's draft, or else of what is published."""
    if not (asked := subjects.with_cases(plan_of_drafts([name]), [name])):
        raise Invalid(f"There is nothing to test: {name} has no cases, or is retired.")
    return queue(asked, by=by)[0]


def queue(asked: Sequence[Subject], *, by: Actor) -> list[Trial]:
    """For a worker. What is already waiting or running isn't started twice."""
    with drafts.changing(by):
        unfinished = Trial.objects.filter(ended_at=None, digest__in=[one.digest for one in asked])
        under_way = {trial.digest: trial for trial in unfinished}
        for subject in asked:
            subjects.sandboxes_for(subject, Plan(""))
        writes.wakeup().work_is_due = True
        return [under_way.get(one.digest) or _add(one, by, due_at=timezone.now()) for one in asked]


def begin(subject: Subject, *, by: Actor) -> Trial:
    """For a caller that makes the calls itself."""
    with writes.writing():
        return _add(subject, by, state=State.RUNNING, due_at=_lease(timedelta()))


def claim(room: int) -> list[Trial]:
    """End the runs whose worker has gone, and take up to `room` that are waiting."""
    with writes.writing():
        for lapsed in due.claimable(Trial.objects.filter(state=State.RUNNING), timezone.now(), 100):
            end(lapsed, State.STOPPED, INTERRUPTED, by=WORKER)
        taken = list(due.claimable(Trial.objects.filter(state=State.QUEUED), timezone.now(), room))
        for trial in taken:
            writes.update(trial, state=State.RUNNING, due_at=_lease(timedelta()))
        return taken


def renew(trial: Trial, needs: timedelta) -> bool:
    """Store its progress, and hold it for the next call. False if it has been ended meanwhile."""
    return bool(_unfinished(trial).update(done=trial.done, total=trial.total, due_at=_lease(needs)))


def end(trial: Trial, state: State, why: str, *, by: Actor, **findings: Any) -> bool:
    with writes.writing():
        if is_ours := _unfinished(trial).update(state=state, why=why, due_at=None, ended_at=timezone.now(), **findings):
            record(f"trial.{state}", trial.pk, actor=by)
        return bool(is_ours)


def stop(trial: Trial, *, by: Actor) -> None:
    with drafts.changing(by):
        if not end(trial, State.STOPPED, f"{by.name} stopped it.", by=by):
            raise Conflict("This test run has already ended.")


def rehearsals(names: Collection[str]) -> dict[str, Trial]:
    """The last rehearsal of each of these tools as it is published now."""
    rehearsed = Trial.objects.filter(tool__in=list(names)).exclude(rehearsal="")
    latest = rehearsed.values("setup_digest").annotate(last=Max("pk")).values("last")
    by_setup = {trial.setup_digest: trial for trial in Trial.objects.filter(pk__in=latest).defer("subject", "checks")}
    published = subjects.described(Plan(""), {trial.tool: {} for trial in by_setup.values()})
    return {one.name: by_setup[one.setup_digest] for one in published if one.setup_digest in by_setup}


def _add(subject: Subject, by: Actor, **fields: Any) -> Trial:
    written = {"name": subject.name, "tools": subject.tools, "sandboxes": subject.sandboxes, "tests": subject.tests}
    digests = {"digest": subject.digest, "setup_digest": subject.setup_digest}
    trial = Trial.objects.create(tool=subject.name, subject=written, started_by=by.name, **digests, **fields)
    record("trial.started", trial.pk, actor=by, digest=subject.digest)
    return trial


def _unfinished(trial: Trial) -> QuerySet[Trial]:
    return Trial.objects.filter(pk=trial.pk, ended_at=None)


def _lease(needs: timedelta) -> datetime:
    return timezone.now() + needs + settings.LASTCALL_LEASE_MARGIN
