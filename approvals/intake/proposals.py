"""Taking in what agents propose."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from approvals import access, turns, violations
from approvals.execution.settlement import lose_track
from approvals.intake import admission, limits
from approvals.intake.checks import Ruling
from approvals.models import Action, Run, RunState
from approvals.standing.covering import Book
from catalog import listings
from core import exactjson, writes
from core.accounts.models import Actor, Agent
from core.audit.trail import record
from core.errors import Conflict, Invalid, NotFound, Refusal, each
from core.prepared import prepared
from core.sql import lock_names

RUN_ID = re.compile(r"run_[0-9a-f]{26}")


@dataclass(frozen=True, slots=True)
class Proposal:
    key: str
    tool: str
    arguments: dict[str, Any]
    reason: str = ""
    run: str = ""
    on_behalf_of: str = ""
    expires_in: timedelta | None = None
    already_made: bool = False  # the agent made this call itself, and doesn't know what came of it
    trace: str = ""

    @property
    def hash(self) -> str:
        return exactjson.fingerprint(self.tool, self.arguments, self.run, self.on_behalf_of, self.already_made)


@dataclass(frozen=True, slots=True)
class Proposed:
    action: Action
    is_new: bool


def propose(requests: Sequence[tuple[Actor, Proposal]]) -> list[Proposed | Refusal]:
    """Two processes that race on one key collide on its unique index, and the loser's retry finds the action."""
    with writes.writing():
        agents = [(actor, proposal) for actor, proposal in requests if isinstance(actor, Agent)]
        stored = _with_keys.later({agent.pk for agent, _ in agents}, {proposal.key for _, proposal in agents})
        catalog = listings.with_named_tools(proposal.tool for _, proposal in agents)
        known = {(action.agent_id, action.idempotency_key): action for action in stored}
        fresh = [(agent, proposal) for agent, proposal in agents if (agent.pk, proposal.key) not in known]
        runs = _Runs([(agent, proposal.run) for agent, proposal in fresh if proposal.run])
        room = limits.Room(agent for agent, _ in fresh)
        drafts: list[tuple[Action, Proposal, Run | None]] = []

        def take(request: tuple[Actor, Proposal]) -> Proposed:
            agent, proposal = access.agent(request[0]), request[1]
            if earlier := known.get((agent.pk, proposal.key)):
                admission.ensure_same_request(earlier, proposal.hash)
                return Proposed(earlier, is_new=False)
            limits.ensure_within_rate(agent)
            action = _draft(agent, proposal, catalog)
            if proposal.already_made:
                limits.ensure_room_for_report(agent)
            else:
                room.take(action)
            run = runs.named(agent, proposal.run) if proposal.run else None
            if run and (run.state != RunState.OPEN or run.is_closed):
                if not proposal.already_made:
                    raise Conflict(f"This run is {run.state}, and takes no more actions. Start a new one.", field="run")
                run = None  # what may have happened is recorded all the same
            known[agent.pk, proposal.key] = action
            action.run, action.sent_at = run, timezone.now() if proposal.already_made and action.version_id else None
            drafts.append((action, proposal, run))
            return Proposed(action, is_new=True)

        answers = each(take, requests)
        rulings = admission.rule_on(actions := [action for action, _, _ in drafts])
        book = admission.book_for(actions, rulings)
        for (action, proposal, run), ruling in zip(drafts, rulings, strict=True):
            _enter(action, ruling, run, book, already_made=proposal.already_made and action.version_id is not None)
    return answers


@prepared
def _with_keys(agents: Collection[int], keys: Collection[str]) -> QuerySet[Action]:
    # The sum keeps the planner off the index of all that an agent has ever done.
    return Action.objects.alias(owner=F("agent_id") + 0).filter(owner__in=agents, idempotency_key__in=keys)


@prepared
def _runs_called(agents: Collection[int], names: Collection[str]) -> QuerySet[Run]:
    return Run.objects.filter(agent__in=agents, name__in=names).order_by("pk").select_for_update(no_key=True)


@prepared
def _names_of(ids: Collection[str]) -> QuerySet[Run, tuple[str]]:
    return Run.objects.filter(pk__in=ids).values_list("name")


def _draft(agent: Agent, proposal: Proposal, catalog: dict[str, listings.Listing]) -> Action:
    if proposal.already_made and proposal.tool in catalog and not catalog[proposal.tool].spec.writes:
        raise Invalid(f"{proposal.tool} only reads, so there is nothing to find out. Call it again.", field="outcome")
    return admission.draft(
        agent,
        proposal.tool,
        proposal.arguments,
        catalog,
        expires_in=proposal.expires_in,
        idempotency_key=proposal.key,
        request_hash=proposal.hash,
        reason=proposal.reason,
        on_behalf_of=proposal.on_behalf_of,
        trace=proposal.trace,
    )


def _enter(action: Action, ruling: Ruling, run: Run | None, book: Book, *, already_made: bool) -> None:
    if run and (already_made or not ruling.denial):
        turns.join(action, run)
    if not already_made:
        admission.admit(action, ruling, actor=action.agent, book=book)
        return
    # It is too late to refuse the call. If it is ever sent again, the contract and the rules apply then.
    action.summary = ruling.summary
    writes.insert(action)
    if ruling.denial:
        violations.record_denial(action, ruling.denial)
    why = "The agent made this call itself, and doesn't know whether it took effect."
    lose_track(action, why, actor=action.agent, ask=True)


class _Runs:
    """The runs that a batch names, locked. Naming one that doesn't exist creates it."""

    def __init__(self, wanted: list[tuple[Agent, str]]) -> None:
        self._found: dict[tuple[int, str], Run] = {}
        if wanted:
            lock_names(f"run {agent.pk} {name}" for agent, name in wanted)
            agents, names = {agent.pk for agent, _ in wanted}, {name for _, name in wanted}
            names |= {name for (name,) in _names_of({name for name in names if RUN_ID.fullmatch(name)})}
            for run in _runs_called(agents, names):
                self._found[run.agent_id, run.pk] = self._found[run.agent_id, run.name] = run

    def named(self, agent: Agent, name: str) -> Run:
        if (agent.pk, name) not in self._found:
            # A mistaken id must not quietly become a label, which promises less than the run that was meant.
            if RUN_ID.fullmatch(name):
                raise NotFound("There is no such run.", field="run")
            run = self._found[agent.pk, name] = writes.insert(Run(agent=agent, name=name))
            record("run.open", run.pk, actor=agent)
        return self._found[agent.pk, name]
