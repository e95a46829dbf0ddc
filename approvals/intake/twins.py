"""Twins: the same write asked for again under a new key, as a restarted agent does."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.models import Action
from approvals.states import Effect
from catalog.expressions import ExpressionError, Scope
from catalog.models import spec_of
from core import exactjson
from core.prepared import prepared
from core.sql import lock_names

_STILL_COUNTS = ~Q(effect=Effect.COMPENSATED.value, dispute="")


def key_for(action: Action, arguments: dict[str, object]) -> str | None:
    tool = action.spec
    if not tool.writes:
        return None
    # A pinned call is known as the current version would know it, so that each finds the other.
    for judge in [spec_of(action.held_to_id), tool] if action.held_to_id else [tool]:
        with suppress(ExpressionError):
            identity = judge.identity.value(Scope(args=arguments)) if judge.identity else arguments
            return exactjson.fingerprint(tool.name, identity)
    # All the actions of a tool whose identity can't be told are taken as the same.
    return exactjson.fingerprint(tool.name)


class Register:
    """The actions that some new ones could be twins of. Racing twins queue on its lock, so one sees the other."""

    def __init__(self, actions: Sequence[Action]) -> None:
        self._settled: dict[str | None, list[datetime | None]] = defaultdict(list)
        if keys := {action.twin_key for action in actions if action.twin_key}:
            lock_names(keys, with_next_read=True)
            own = {action.pk for action in actions}
            for pk, key, settled_at in _with_keys(keys):
                if pk not in own:
                    self._settled[key].append(settled_at)

    def has_twin(self, action: Action) -> bool:
        since = timezone.now() - action.spec.repeat_window
        return any(settled_at is None or settled_at > since for settled_at in self._settled.get(action.twin_key, ()))

    def add(self, action: Action) -> None:
        if action.twin_key:
            self._settled[action.twin_key].append(None)


@prepared
def _with_keys(keys: Collection[str]) -> QuerySet[Action, tuple[str, str, datetime | None]]:
    return Action.objects.filter(_STILL_COUNTS, twin_key__in=keys).values_list("pk", "twin_key", "settled_at")


def of(action: Action) -> QuerySet[Action]:
    """The other actions with this one's identity that are unsettled, were rejected or took effect, newest first."""
    return _alike(action).filter(_STILL_COUNTS)


def could_pass_for(action: Action) -> bool:
    """Whether a probe could take another action's effect for this one's. What was compensated leaves a trace."""
    return _alike(action).exclude(effect=Effect.NONE, dispute="").exists()


def _alike(action: Action) -> QuerySet[Action]:
    if not action.twin_key:
        return Action.objects.none()
    return Action.objects.filter(twin_key=action.twin_key).exclude(pk=action.pk).order_by("-pk")
