"""Locking actions, always in one order: those without a run, then runs, then their actions."""

from collections.abc import Collection, Iterable

from django.db.models import QuerySet

from approvals.models import Action, Run
from approvals.states import UNSETTLED, State, Wait
from core.prepared import prepared


def actions(ids: Iterable[str]) -> dict[str, Action]:
    """Those that exist, each with its run locked and attached."""
    wanted = set(ids)
    found = {action.pk: action for action in _without_runs(wanted)}
    if rest := wanted - found.keys():
        held = {run.pk: run for run in _runs_of(rest)}
        # An action that appeared between these statements has no run held, and is treated as not there yet.
        found |= {action.pk: action for action in _attached(_in_runs(rest, held.keys()), held)}
    return found


def unlocked(ids: Collection[str]) -> dict[str, Action]:
    """For reading only."""
    return {action.pk: action for action in _as_stored(ids)}


def unsettled_of(run: Run) -> list[Action]:
    """The unsettled actions of a run that is already locked, in order."""
    rows = Action.objects.filter(run=run, position__isnull=False, state__in=UNSETTLED).order_by("position")
    return _attached(list(rows.select_for_update(no_key=True)), {run.pk: run})


def awaiting_turn(run: Run, position: int) -> list[Action]:
    """The action in this position of a locked run, if its turn is all that it waits for."""
    return _attached(_awaiting_turn(run.pk, position), {run.pk: run})


def with_free_runs(claimed: list[Action]) -> list[Action]:
    """The claimed actions whose runs can be had too. Taking the run last is safe, as a claim never waits."""
    return _attached(claimed, {run.pk: run for run in _free_runs({a.run_id for a in claimed if a.run_id})})


def _attached(rows: list[Action], held: dict[str, Run]) -> list[Action]:
    for action in rows:
        if action.run_id in held:
            action.run = held[action.run_id]
    return [action for action in rows if action.run_id is None or action.run_id in held]


@prepared
def _as_stored(ids: Collection[str]) -> QuerySet[Action]:
    return Action.objects.filter(pk__in=ids)


@prepared
def _without_runs(ids: Collection[str]) -> QuerySet[Action]:
    return Action.objects.filter(pk__in=ids, run=None).order_by("pk").select_for_update(no_key=True)


@prepared
def _runs_of(ids: Collection[str]) -> QuerySet[Run]:
    wanted = Action.objects.filter(pk__in=ids).values("run")
    return Run.objects.filter(pk__in=wanted).order_by("pk").select_for_update(no_key=True)


@prepared
def _in_runs(ids: Collection[str], runs: Collection[str]) -> QuerySet[Action]:
    return Action.objects.filter(pk__in=ids, run__in=runs).order_by("pk").select_for_update(no_key=True)


@prepared
def _awaiting_turn(run_id: str, position: int) -> QuerySet[Action]:
    rows = Action.objects.filter(run=run_id, position=position, state=State.READY.value, waiting_for=Wait.TURN.value)
    return rows.select_for_update(no_key=True)


@prepared
def _free_runs(ids: Collection[str]) -> QuerySet[Run]:
    return Run.objects.filter(pk__in=ids).select_for_update(no_key=True, skip_locked=True)
