"""A fall below target: its one alert, and the approval that it can put a tool under."""

from collections.abc import Collection, Iterable

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from approvals import access
from approvals.health import results
from approvals.models import Action, Drop
from approvals.notices import outbox
from catalog.models import Version, spec_of
from core import writes
from core.accounts.models import WORKER, Actor, Role
from core.audit.trail import record
from core.errors import Conflict
from core.prepared import prepared
from core.sql import lock_names
from core.wording import counted

HELD = "Until a maintainer lifts this, each call needs a person's approval."


def after_failure(version_id: str, clause: str) -> None:
    """Only a failure can cause a fall, so a result that passes costs nothing."""
    tool = spec_of(version_id)
    if not (target := results.targets(tool).get(clause)):
        return
    lock_names([f"health {tool.name}"])
    last = Drop.objects.filter(tool=tool.name, version=version_id, clause=clause).order_by("pk").last()
    if last and not last.ended_at and last.holds:
        return
    over = tool.health.over
    recent = results.latest(version_id, clause, over + 1)
    if last and not last.ended_at:
        # It takes a whole fresh stretch to recover, or a tool that hovers at its target would alert again and again.
        earlier = [result for result in recent[1:] if result.at > last.began_at]
        if len(earlier) < over or results.is_below(earlier, target, over):
            return
        _end(last, by=WORKER)
    elif last and last.ended_at:
        recent = [result for result in recent if result.at > last.ended_at]
    if results.is_below(recent := recent[:over], target, over):
        broke = f'the clause "{clause}"' if clause else "its postconditions or output schema"
        why = f"{results.failures(recent):,} of the last {counted(len(recent), 'result')} broke {broke}."
        _begin(version_id, clause, f"{why} The target is {results.percent(target)}.")


def _begin(version_id: str, clause: str, why: str) -> None:
    version = Version.objects.select_related("tool").get(pk=version_id)
    name, holds = version.tool.name, version.spec.health.when_below == "ask"
    drop = writes.insert(Drop(tool=name, version=version, clause=clause, why=why, holds=holds))
    facts = {"name": name, "drop": drop.pk, "version": version.number, "holds": holds}
    record("health.dropped", version.tool.ref, actor=WORKER, **facts)
    title = f"{name}, version {version.number}, has fallen below its target"
    outbox.alert(title, f"{why} {HELD}" if holds else why, path=reverse("tool", args=[name]))


def lift(drop_id: str, *, by: Actor) -> Drop:
    """The count starts afresh. Actions that are waiting for a reviewer go on waiting."""
    user = access.person(by, Role.MAINTAINER)
    with writes.writing():
        lock_names(f"health {name}" for name in Drop.objects.filter(pk=drop_id).values_list("tool", flat=True))
        if not (drop := Drop.objects.filter(pk=drop_id, ended_at=None).first()):
            raise Conflict("This has been lifted already.")
        _end(drop, by=user)
    return drop


def _end(drop: Drop, *, by: Actor) -> None:
    ref = drop.version.tool.ref
    writes.update(drop, ended_at=timezone.now())
    record("health.recovered" if by == WORKER else "health.lifted", ref, actor=by, name=drop.tool, drop=drop.pk)


def held(actions: Iterable[Action]) -> set[str]:
    """The ids of those whose tool is under approval. It makes a query only for a tool that can be."""
    asking = [
        action
        for action in actions
        if action.version_id and not action.compensates_id and action.spec.health.when_below == "ask"
    ]
    tools = {name for (name,) in _holding({action.tool for action in asking})}
    return {action.pk for action in asking if action.tool in tools}


@prepared
def _holding(tools: Collection[str]) -> QuerySet[Drop, tuple[str]]:
    return Drop.objects.filter(tool__in=tools, ended_at=None, holds=True).values_list("tool")
