"""Adding, changing and disabling agents."""

from django.db.models import Max

from core.accounts import names, tokens
from core.accounts.models import Actor, Agent
from core.audit.trail import record
from core.errors import Conflict, NotFound
from core.writes import writing


def named(name: str) -> Agent:
    names.ensure_valid(name)
    if agent := Agent.objects.filter(name=name).first():
        return agent
    raise NotFound(f"There is no agent named {name}.")


def add(name: str, *, tools: list[str], by: Actor) -> Agent:
    names.ensure_valid(name)
    with writing():
        # After a restore, it may be an agent that the backup lacked, and so may resend what was lost.
        watch = Agent.objects.aggregate(watched_until=Max("watched_until"))
        agent, created = Agent.objects.get_or_create(name=name, defaults={"tools": tools} | watch)
        if not created:
            raise Conflict(f"There is already an agent named {name}.", field="name")
        record("agent.added", agent.ref, actor=by, tools=tools)
    return agent


def allow(agent: Agent, *, tools: list[str], by: Actor) -> None:
    """Replace the allow-list. Unsent actions for tools that left it are cancelled when their turn comes."""
    with writing():
        agent.tools = tools
        agent.save(update_fields=["tools"])
        record("agent.changed", agent.ref, actor=by, tools=tools)


def disable(agent: Agent, *, by: Actor) -> None:
    with writing():
        agent.is_active = False
        agent.save(update_fields=["is_active"])
        tokens.revoke_all(agent, by=by)
        record("agent.disabled", agent.ref, actor=by)
