"""Removing old arguments and results, and every copy of them.

The rows stay, with their states, keys and hashes. So the audit trail still verifies, and an old key still finds its
action instead of making another.
"""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from approvals import locks
from approvals.artifacts import keeping
from approvals.intake.checks import plain_summary
from approvals.messages import REMOVED
from approvals.models import Action, Notice, Run, Sample, Task, Violation
from approvals.models.runs import FINISHED
from approvals.states import Effect
from catalog.models import Suite
from core import writes
from core.accounts.models import OPERATOR, WORKER, Actor
from core.audit.trail import record
from core.fields import first_id
from sagas import pivots
from sagas.models import Memo, Step

AT_ONCE = 100
EVERY = timedelta(hours=6)

# What each column that can quote an argument or a result is set to.
OF_ACTIONS: dict[str, dict[str, Any]] = {
    "approvals.Attempt": {"why": "", "reply": ""},
    "approvals.Lookup": {"arguments": None, "reply": "", "next_page": None, "why": ""},
    "approvals.Decision": {"note": ""},
    "approvals.Task": {"why": REMOVED, "note": ""},
    "approvals.Violation": {"arguments": {}, "result": None, "excerpt": "", "message": REMOVED},
    "approvals.Sample": {"note": ""},
    "approvals.Notice": {"problem": ""},
}
OF_RUNS: dict[str, dict[str, Any]] = {
    "approvals.Task": OF_ACTIONS["approvals.Task"],
    "sagas.Step": {"arguments": {}, "adapter": "", "reason": "", "on_behalf_of": ""},
}
EMPTIED: dict[str, Any] = {
    "arguments": {},
    **dict.fromkeys(["proposed_arguments", "masked_arguments", "handed_secrets", "before", "result", "content"]),
    **dict.fromkeys(["reason", "on_behalf_of"], ""),
}

log = logging.getLogger(__name__)


def purge(older_than: timedelta, *, dry_run: bool = False, by: Actor = OPERATOR) -> tuple[int, int]:
    """How many actions were emptied, and how many as old had to be kept."""
    cutoff, removed, kept = timezone.now() - older_than, 0, 0
    old = Action.objects.filter(pk__lt=first_id("act", cutoff), settled_at__lt=cutoff, purged_at=None, compensates=None)
    for ids in _batches(old):
        with writes.writing():
            spent = _spent(list(locks.actions(ids).values()), cutoff)
            if not dry_run:
                _empty(spent, by)
        removed, kept = removed + len(spent), kept + len(set(ids) - {action.pk for action in spent})
    if not dry_run:
        _empty_again(cutoff, by)
        _empty_runs(cutoff)
        _empty_the_rest(cutoff)
        _empty_channels(cutoff)
    return removed, kept


def keep_up() -> None:
    """Apply LASTCALL_KEEP_DAYS from now on. Each batch commits alone, so the process may end at any time."""
    if older_than := settings.LASTCALL_KEEP_FOR:
        threading.Thread(target=_purge_for_ever, args=[older_than], name="retention", daemon=True).start()


def _purge_for_ever(older_than: timedelta) -> None:
    while True:
        try:
            purge(older_than, by=WORKER)
        except Exception:
            log.exception("Retention failed. It will be tried again.")
        connection.close()
        time.sleep(EVERY.total_seconds())


def _batches(rows: QuerySet[Any]) -> Iterator[list[str]]:
    after = ""
    while ids := list(rows.filter(pk__gt=after).order_by("pk").values_list("pk", flat=True)[:AT_ONCE]):
        began = time.monotonic()
        yield ids
        after = ids[-1]
        if connection.vendor == "sqlite":  # its one lock isn't handed over in turn, so agents need a gap to get it
            time.sleep(time.monotonic() - began)


def _spent(actions: list[Action], cutoff: datetime) -> list[Action]:
    """An action goes with its compensations or not at all: they copy from it, and it is what masks their secrets."""
    families = defaultdict(list, {action.pk: [action] for action in actions if not action.purged_at})
    for made in Action.objects.filter(compensates__in=list(families)).select_related("run"):
        families[made.compensates_id].append(made)
    members = [action for family in families.values() for action in family]
    ids, runs = {action.pk for action in members}, {action.run_id for action in members if action.run_id}
    asked = Task.objects.filter(Q(action__in=ids) | Q(run__in=runs, kind__in=Task.OF_A_RUN), closed_at=None)
    needed = {pk for about in asked.values_list("action", "run") for pk in about if pk}
    needed.update(Run.objects.filter(undoes__in=ids).exclude(state__in=FINISHED).values_list("undoes", flat=True))

    def is_spent(action: Action) -> bool:
        is_old = action.settled_at is not None and action.settled_at < cutoff
        is_needed = action.dispute or needed & {action.pk, action.run_id} or (action.run and action.run.is_steered)
        return is_old and not is_needed and not _can_be_compensated(action)

    return [action for family in families.values() if all(map(is_spent, family)) for action in family]


def _can_be_compensated(action: Action) -> bool:
    return action.effect == Effect.APPLIED and not pivots.why_not_compensable(action)


def _empty(actions: list[Action], by: Actor) -> None:
    for action in actions:
        writes.update(action, **EMPTIED, **reworded(action), purged_at=timezone.now())
        record("action.purged", action.pk, actor=by)
    Sample.objects.filter(action__in=actions, judged_at=None).delete()  # nothing is left to judge
    for label, blanks in OF_ACTIONS.items():
        apps.get_model(label).objects.filter(action__in=actions).update(**blanks)


def reworded(action: Action) -> dict[str, Any]:
    """The columns that keep their shape, as a replay of the key is still answered from them."""
    error = action.error and {
        name: action.error[name] for name in ("code", "field", "may_resubmit") & action.error.keys()
    }
    return {
        "summary": plain_summary(action.tool, {}),
        "error": error and error | {"message": REMOVED},
        "compensation": action.compensation and {"problem": REMOVED},
    }


def _empty_again(cutoff: datetime, by: Actor) -> None:
    """An agent's late report can put a result back in an action that was emptied."""
    asked = Task.objects.filter(closed_at=None, action__isnull=False).values("action")
    late = Action.objects.filter(attempts__ended_at__gt=F("purged_at"), attempts__ended_at__lt=cutoff)
    spent = late.filter(settled_at__lt=cutoff).exclude(pk__in=asked).distinct()
    for ids in _batches(spent):
        with writes.writing():
            locks.actions(ids)  # another report may have opened a task since they were listed
            _empty(list(spent.filter(pk__in=ids)), by)


def _empty_runs(cutoff: datetime) -> None:
    """A finished run never goes forward again, so it has no more use for its plan."""
    finished = Run.objects.filter(state__in=FINISHED, active_at__lt=cutoff).exclude(purged_at__gt=F("active_at"))
    for ids in _batches(finished):
        with writes.writing():
            held = list(finished.filter(pk__in=ids).order_by("pk").select_for_update(no_key=True))
            for run in held:
                writes.update(run, why=run.why and REMOVED, purged_at=timezone.now())
            Memo.objects.filter(run__in=held).delete()  # an emptied value would break its contract
            for label, blanks in OF_RUNS.items():
                rows = apps.get_model(label).objects.filter(run__in=held)
                (rows.exclude(closed_at=None) if label == "approvals.Task" else rows).update(**blanks)


def _empty_the_rest(cutoff: datetime) -> None:
    """What belongs to no action: a refused plan's violations, and the words of alerts."""
    loose = Violation.objects.filter(action=None, pk__lt=first_id("vio", cutoff)).exclude(message=REMOVED)
    for ids in _batches(loose):
        Violation.objects.filter(pk__in=ids).update(**OF_ACTIONS["approvals.Violation"])
    worded = Notice.objects.filter(topic__in=(Notice.Topic.ALERT, Notice.Topic.REPLY), created_at__lt=cutoff)
    worded.exclude(stage__in=(Notice.Stage.CAUSE, Notice.Stage.QUEUED, Notice.Stage.SENDING)).delete()


def _empty_channels(cutoff: datetime) -> None:
    """A run that is only a label never finishes, and has no adapter that could read its memory."""
    # With a join, the time would be tested in a subquery, which PostgreSQL doesn't run again on a row just written.
    Memo.objects.filter(run__in=Run.objects.filter(is_saga=False), written_at__lt=cutoff).delete()
    whole = Action.objects.filter(purged_at=None)
    actions = [(whole, column) for column in ("arguments", "proposed_arguments", "before", "result", "compensation")]
    plans = [(Step.objects.all(), "arguments"), (Step.objects.all(), "adapter"), (Memo.objects.all(), "value")]
    keeping.remove_unused(cutoff, [*actions, *plans, (Suite.objects.all(), "source")])
