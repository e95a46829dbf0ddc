"""The last check before sending: that the approval, the agent and the tool all still stand."""

from collections.abc import Collection, Sequence

from django.db.models import QuerySet
from django.utils import timezone

from approvals import locks, pauses, turns, violations
from approvals.decisions import votes
from approvals.decisions.withdrawals import expire
from approvals.execution.compensating import why_too_late
from approvals.execution.outcomes import may_repeat
from approvals.execution.settlement import lose_track, stop
from approvals.health import drops
from approvals.intake import binding
from approvals.intake.checks import UNHEALTHY, check
from approvals.invariants.guard import Guard
from approvals.models import Action, Verdict
from approvals.moves import keep_waiting
from approvals.states import State, Wait
from catalog import listings
from core import writes
from core.accounts.models import WORKER, Agent
from core.prepared import prepared


@prepared
def _agents(ids: Collection[int]) -> QuerySet[Agent]:
    return Agent.objects.filter(pk__in=ids)


def _was_approved_by_hand(action: Action) -> bool:
    return action.decisions.filter(digest=action.digest, verdict=Verdict.APPROVE, standing=None).exists()


def _is_unattended(action: Action) -> bool:
    """It needed nobody, or it is yet to go on the strength of a standing approval."""
    return not (action.requirements and (action.in_doubt or _was_approved_by_hand(action)))


class Clearance:
    """What the world looks like now, read once for a batch of locked, ready actions."""

    def __init__(self, actions: Sequence[Action]) -> None:
        services = listings.services.later({pk for action in actions for pk in binding.services_of(action)})
        agents, paused = _agents.later({action.agent_id for action in actions}), pauses.in_force.later()
        approvals = votes.approvals.later([action.pk for action in actions if action.requirements])
        originals = locks.unlocked({action.compensates_id for action in actions if action.compensates_id})
        self.catalog = listings.current(action.tool for action in actions)
        self.catalog |= listings.pinned({one.pinned_tool for one in actions if one.held_to_id}, self.catalog)
        self.services = {service.pk: service for service in services}
        self.agents = {agent.pk: agent for agent in agents}
        self.approvers, self.paused = votes.approvers(actions, approvals), set(paused)
        for action in actions:
            action.agent = self.agents[action.agent_id]
            if action.compensates_id:
                action.compensates = originals[action.compensates_id]
        self.guard = Guard(actions, is_sending=True)
        self.unhealthy = drops.held(actions)

    def clears(self, action: Action) -> bool:
        """Whether the action may be sent now. If not, it has been moved to wherever it belongs."""
        checks = (self._is_wanted, self._is_approved, self._is_trusted, self._is_time, self._is_on)
        return all(passes(action) for passes in checks)

    def _is_wanted(self, action: Action) -> bool:
        if action.compensates:
            if not (why := why_too_late(action.compensates)):
                return True
            stop(action, State.CANCELLED, "point_of_no_return", why, actor=WORKER)
        elif action.has_expired:
            expire([action])
        elif not self.agents[action.agent_id].may_call(action.tool):
            stop(action, State.CANCELLED, "not_allowed", "The agent may no longer call this tool.", actor=WORKER)
        elif self.catalog[action.pinned_tool if action.held_to_id else action.tool].is_retired:
            stop(action, State.CANCELLED, "retired", "The tool has been retired.", actor=WORKER)
        elif denial := self.guard.refusal(action):  # the invariants have changed since it was proposed
            stop(action, State.CANCELLED, denial["code"], denial["message"], actor=WORKER)
            violations.record_denial(action, denial)
        else:
            self.guard.reserve(action)
            return True
        return False

    def _is_approved(self, action: Action) -> bool:
        changes = binding.changed_destinations(action, self.services)
        if changes and not (action.spec.writes or action.requirements):
            writes.update(action, **binding.next_round(action, **changes))
            changes = {}
        listing, needed, is_afresh = self.catalog[action.tool], [], bool(changes)
        if changes:
            needed = [votes.requirement("The address or tenant of a service that it uses has changed.")]
        elif listing.version_id != (action.held_to_id or action.version_id) and _is_unattended(action):
            # Nobody has looked at this one, so a tool that has since been tightened is held to its new word.
            if action.held_to_id:
                writes.update(action, held_to_id=listing.version_id)
            ruling = check(action, action.spec if action.held_to_id else listing.spec)
            is_misread = not action.held_to_id and listing.spec.writes and listing.spec.meaning != action.spec.meaning
            if ruling.denial or ruling.requirements or (ruling.awaits_before and listing.spec.writes) or is_misread:
                why = "The tool has changed, and may no longer allow this to run unattended."
                needed, is_afresh = [*ruling.requirements, votes.requirement(why)], bool(action.requirements)
        if not needed and not votes.unmet(action.requirements, self.approvers[action.pk]):
            return True
        if action.in_doubt:
            why = needed[-1]["why"] if needed else "Its approval no longer stands."
            lose_track(action, f"{why} An earlier attempt may have taken effect.", actor=WORKER, ask=bool(changes))
        else:
            votes.ask(action, needed, **(binding.next_round(action, **changes) if is_afresh else {}))
        return False

    def _is_trusted(self, action: Action) -> bool:
        """A tool that has since fallen below its target sends nothing new that no person has looked at."""
        if action.pk not in self.unhealthy or action.in_doubt or _was_approved_by_hand(action):
            return True
        votes.ask(action, [votes.requirement(UNHEALTHY)], **binding.next_round(action))
        return False

    def _is_time(self, action: Action) -> bool:
        now = timezone.now()
        if (action.not_before and action.not_before > now) or not turns.has_turn(action):
            keep_waiting(action, **turns.place_in_line(action))
            return False
        if action.in_doubt and not may_repeat(action.spec, action.sent_at, now):
            lose_track(action, "It can't be sent again: the destination may have forgotten its key.", actor=WORKER)
            return False
        return True

    def _is_on(self, action: Action) -> bool:
        assert action.service_id is not None
        if pauses.covers(self.paused, action, self.services[action.service_id], self.agents[action.agent_id]):
            pauses.put_aside(action)
            return False
        if action.waiting_for == Wait.PAUSE:
            writes.update(action, waiting_for=Wait.WORKER)
        return True
