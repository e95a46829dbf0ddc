"""Proposals that come without a key, as MCP's do.

Until the agent has been given an action's outcome, the same request again is that action. Afterwards it is a new one,
and so a twin. Every doubt falls to the side of "given": a twin only asks a person.
"""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from approvals.intake import proposals
from approvals.intake.proposals import Proposal, Proposed
from approvals.models import Abandoned, Action, Owed
from core import exactjson, sql, writes
from core.accounts.models import Actor
from core.errors import Refusal
from core.prepared import prepared

READ_KEPT_FOR = timedelta(seconds=60)


@dataclass(frozen=True, slots=True)
class Delivery:
    action_id: str
    request: str = ""  # if its client can abandon it


def propose(requests: Sequence[tuple[Actor, Proposal]]) -> list[Proposed | Refusal]:
    """`proposals.propose`, under keys chosen here. Racing requests queue on a lock, and see each other."""
    calls = [exactjson.fingerprint(actor.ref, proposal.hash) for actor, proposal in requests]
    with writes.writing():
        sql.lock_names(calls)
        owed = {action.call: action for action in _owed(calls)}  # type: ignore[attr-defined]
        keys = {call: action.idempotency_key or "" for call, action in owed.items() if _is_still_wanted(action)}
        if stale := owed.keys() - keys.keys():
            Owed.objects.filter(pk__in=stale).delete()
        answers = proposals.propose(
            [
                (actor, replace(proposal, key=keys.setdefault(call, f"mcp-{secrets.token_hex(16)}")))
                for call, (actor, proposal) in zip(calls, requests, strict=True)
            ]
        )
        for call, answer in zip(calls, answers, strict=True):
            if isinstance(answer, Proposed) and answer.is_new and not answer.action.is_settled:
                writes.insert(Owed(call=call, action=answer.action))
    return answers


@prepared
def _owed(calls: Collection[str]) -> QuerySet[Action]:
    return Action.objects.filter(owed__in=calls).annotate(call=F("owed__call"))


def _is_still_wanted(action: Action) -> bool:
    if action.settled_at is None:
        return True
    # A read that asked nobody is better made again than served stale.
    kept_for = action.spec.repeat_window if action.spec.writes or action.requirements else timedelta()
    return timezone.now() < action.settled_at + max(kept_for, READ_KEPT_FOR)


def deliver(requests: Sequence[tuple[Actor, Delivery]]) -> list[None]:
    """Note that settled outcomes are on their way. It is done first, as the next call can follow hard on a reply."""
    with writes.writing():
        unheard = {request for (request,) in _abandoned({given.request for _, given in requests if given.request})}
        heard = {given.action_id for _, given in requests if given.request not in unheard}
        Owed.objects.filter(action__in=heard).delete()
    return [None] * len(requests)


@prepared
def _abandoned(requests: Collection[str]) -> QuerySet[Abandoned, tuple[str]]:
    return Abandoned.objects.filter(pk__in=requests).values_list("pk")


def abandon(request: str, *, kept_for: timedelta) -> None:
    with writes.writing():
        Abandoned.objects.filter(until__lt=timezone.now()).delete()
        Abandoned.objects.bulk_create([Abandoned(request, timezone.now() + kept_for)], ignore_conflicts=True)
