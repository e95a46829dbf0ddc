"""Who may see or do what. Every door asks here, with an explicit actor."""

from django.db.models import Q, QuerySet

from approvals.decisions import votes
from approvals.models import Action, Pause, Run, Task
from core.accounts.models import OPERATOR, Actor, Agent, Role, User
from core.accounts.roles import agent as agent
from core.accounts.roles import person as person
from core.errors import Forbidden, NotFound


def actions(actor: Actor) -> QuerySet[Action]:
    """An agent sees its own. Everyone on the team sees all of them."""
    return Action.objects.filter(agent=actor) if isinstance(actor, Agent) else Action.objects.all()


def runs(actor: Actor) -> QuerySet[Run]:
    return Run.objects.filter(agent=actor) if isinstance(actor, Agent) else Run.objects.all()


def runs_named(actor: Actor, name: str) -> list[str]:
    """Their ids. A name is indexed under its agent, so every agent is tried."""
    return list(runs(actor).filter(agent__in=Agent.objects.all(), name=name).values_list("pk", flat=True))


def run(actor: Actor, reference: str, *, lock: bool = False) -> Run:
    """The run with this id, or an agent's own run with this name."""
    rows = runs(actor).filter(Q(pk=reference) | Q(name=reference) if isinstance(actor, Agent) else Q(pk=reference))
    if found := (rows.select_for_update(no_key=True) if lock else rows).first():
        return found
    raise NotFound("There is no such run.")


def tasks(actor: Actor) -> QuerySet[Task]:
    person(actor)
    return Task.objects.all()


def seen_by(actor: Actor, action: Action | None) -> Action:
    # Another agent's action is answered like one that doesn't exist.
    if action is None or (isinstance(actor, Agent) and action.agent_id != actor.pk):
        raise NotFound("There is no such action.")
    return action


def reviewer(actor: Actor) -> User:
    return person(actor, Role.REVIEWER)


def approver(actor: Actor, action: Action) -> User:
    """Any reviewer can say no. Saying yes takes more."""
    user = reviewer(actor)
    if (principal := action.on_behalf_of.strip().casefold()) and principal in (
        user.name.casefold(),
        user.email.casefold(),
    ):
        raise Forbidden("This is being done on your behalf, so someone else must approve it.")
    if groups := votes.groups_lacking(user, action.requirements):
        raise Forbidden(f"This needs a reviewer from {' or '.join(groups)}.")
    return user


def may_approve(actor: Actor, action: Action) -> bool:
    try:
        approver(actor, action)
    except Forbidden:
        return False
    return True


def ensure_may_pause(actor: Actor) -> None:
    """Stopping is always safe, so anyone on the team can."""
    if actor != OPERATOR:
        person(actor)


def may_resume(user: User, pause: Pause) -> bool:
    return user.is_maintainer or user.is_admin or pause.user_id == user.pk


def ensure_may_resume(actor: Actor, pause: Pause) -> None:
    if actor != OPERATOR and not may_resume(person(actor), pause):
        raise Forbidden(f"Only {pause.paused_by}, a maintainer or an admin can resume this.")
