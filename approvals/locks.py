"""Locking actions, always in one order: those without a run, then runs, then their actions."""

from collections.abc import Iterable

from django.db.models import QuerySet

from approvals.models import Action, Run
from core import due


def actions(ids: Iterable[str]) -> dict[str, Action]:
    """Those that exist, each with its run locked and attached."""
    wanted = set(ids)
    found = {action.pk: action for action in _locked(Action.objects.filter(pk__in=wanted, run=None))}
    if rest := wanted - found.keys():
        in_runs = Action.objects.filter(pk__in=rest)
        held = runs(Run.objects.filter(pk__in=in_runs.values("run")))
        # An action that appeared between these statements has no run held, and is treated as not there yet.
        found |= {action.pk: action for action in _attached(_locked(in_runs.filter(run__in=held)), held)}
    return found


def runs(rows: QuerySet[Run]) -> dict[str, Run]:
    return {run.pk: run for run in rows.order_by("pk").select_for_update(no_key=True)}


def actions_of(run: Run, **only: object) -> list[Action]:
    """The actions of a run that is already locked, in order."""
    rows = Action.objects.filter(run=run, position__isnull=False, **only).order_by("position")
    return _attached(list(rows.select_for_update(no_key=True)), {run.pk: run})


def due_actions(rows: QuerySet[Action], limit: int) -> list[Action]:
    """This takes the action before its run, which is safe because it never waits for either."""
    claimed = due.claim(rows, limit)
    if wanted := {action.run_id for action in claimed if action.run_id}:
        free = Run.objects.filter(pk__in=wanted).select_for_update(no_key=True, skip_locked=True)
        return _attached(claimed, {run.pk: run for run in free})
    return claimed


def _locked(rows: QuerySet[Action]) -> list[Action]:
    return list(rows.order_by("pk").select_for_update(no_key=True))


def _attached(rows: list[Action], held: dict[str, Run]) -> list[Action]:
    for action in rows:
        if action.run_id in held:
            action.run = held[action.run_id]
    return [action for action in rows if action.run_id is None or action.run_id in held]
