"""Making, renewing and ending standing approvals."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any, Literal

from django.db.models import QuerySet
from django.utils import timezone

from approvals import access
from approvals.intake import binding
from approvals.models import Action, Standing
from approvals.standing import terms
from catalog import listings
from core import writes
from core.accounts.models import Actor, User
from core.audit.trail import record
from core.errors import Conflict, Forbidden, NotFound
from core.sql import lock_names

Status = Literal["in_force", "changed", "suspended", "retired", "expired", "revoked"]
CHANGED = "The tool, or one that it relies on, has changed since you saw it. Look at it again."
TERMS = ("owner", "tool", "agent", "condition", "most_actions", "amount", "most_amount")
SAME_CLICK = timedelta(minutes=1)


def as_now(tools: Collection[str]) -> dict[str, Action]:
    """For each tool that can be called, an unsaved action bound to the catalog as it is."""
    catalog = listings.with_named_tools(tools)
    blanks = {
        name: Action(tool=name, arguments={}) for name in tools if name in catalog and not catalog[name].is_retired
    }
    for blank in blanks.values():
        binding.bind(blank, catalog)
    return blanks


def status(standing: Standing, now: Action | None) -> Status:
    if standing.revoked_at:
        return "revoked"
    if standing.expires_at <= timezone.now():
        return "expired"
    if now is None:
        return "retired"
    if standing.is_suspended:
        return "suspended"
    return "in_force" if standing.binding == terms.binding_of(now) else "changed"


def unended() -> QuerySet[Standing]:
    return Standing.objects.filter(revoked_at=None, expires_at__gt=timezone.now())


def ended_by_publishing(tools: Collection[str]) -> list[Standing]:
    touched = [one for one in unended().select_related("owner", "agent") if {one.tool, *one.relies_on} & set(tools)]
    now = as_now({standing.tool for standing in touched})
    return [standing for standing in touched if status(standing, now.get(standing.tool)) == "in_force"]


def to_renew(user: User) -> int:
    own = list(unended().filter(owner=user))
    now = as_now({standing.tool for standing in own}) if own else {}
    return sum(status(standing, now.get(standing.tool)) in ("changed", "suspended") for standing in own)


def grant(standing: Standing, *, seen_binding: str, by: Actor) -> Standing:
    """A double click, or a retry after a lost reply, gets the one that the first made. Two would double the caps."""
    standing.owner = access.reviewer(by)
    with writes.writing():
        lock_names([f"standing {standing.owner_id}"])
        bound = _bound(standing.tool, seen_binding)
        alike = unended().filter(binding=seen_binding, **{name: getattr(standing, name) for name in TERMS})
        if made := alike.filter(
            expires_at__range=(standing.expires_at - SAME_CLICK, standing.expires_at + SAME_CLICK)
        ).first():
            return made
        writes.update(writes.insert(standing), **bound)
        record("standing.granted", standing.pk, actor=by, binding=standing.binding)
    return standing


def renew(standing_id: str, *, seen_binding: str, by: Actor) -> Standing:
    """Carry it over to the tool as it is now, with what is left of its caps and its time."""
    with writes.writing():
        standing = _locked(standing_id)
        if access.reviewer(by).pk != standing.owner_id:
            raise Forbidden("A standing approval is its owner's vote, so only they can renew it.")
        if not unended().filter(pk=standing.pk).exists():
            raise Conflict("This has expired or been revoked. Make a new one from an action's page.")
        writes.update(standing, **_bound(standing.tool, seen_binding))
        record("standing.renewed", standing.pk, actor=by, binding=standing.binding)
    return standing


def revoke(standing_id: str, *, by: Actor) -> None:
    """Its votes stop counting too, so what it covered and is still unsent goes to reviewers."""
    access.person(by)  # asking more is always safe, so anyone on the team can
    with writes.writing():
        standing = _locked(standing_id)
        if not standing.revoked_at:
            writes.update(standing, revoked_at=timezone.now(), revoked_by=by.name)
            record("standing.revoked", standing.pk, actor=by)


def suspend_all(*, by: Actor) -> int:
    """For when it can't be known how much of each cap was used. Each owner may renew theirs."""
    with writes.writing():
        found = list(unended().filter(is_suspended=False).order_by("pk").select_for_update(no_key=True))
        for standing in found:
            writes.update(standing, is_suspended=True)
            record("standing.suspended", standing.pk, actor=by)
    return len(found)


def _bound(tool: str, seen_binding: str) -> dict[str, Any]:
    now = as_now([tool]).get(tool)
    if now is None or terms.binding_of(now) != seen_binding:
        raise Conflict(CHANGED)
    return {"binding": seen_binding, "relies_on": sorted(now.pins), "is_suspended": False}


def _locked(standing_id: str) -> Standing:
    if found := Standing.objects.select_for_update(no_key=True).filter(pk=standing_id).first():
        return found
    raise NotFound("There is no such standing approval.")
