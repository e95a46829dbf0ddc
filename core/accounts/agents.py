"""Adding, changing and disabling agents."""

from django.db.models import Max

from core import exactjson
from core.accounts import locks, names, tokens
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


def stamp(agent: Agent) -> str:
    return exactjson.fingerprint(agent.tools)


def allow(agent: Agent, *, tools: list[str], seen: str | None = None, by: Actor) -> None:
    """Replace the allow-list. Unsent actions for tools that left it are cancelled when their turn comes.

    `seen` is the stamp of what the change began from, so a stale form can't give back a tool that was taken away.
    """
    with writing():
        locks.hold(agent)
        agent.refresh_from_db(fields=["tools"])
        if seen not in (None, stamp(agent)) and tools != agent.tools:
            now = ", ".join(agent.tools) or "empty"
            raise Conflict(f"Someone has changed this list meanwhile. It is now: {now}. Saving again replaces theirs.")
        agent.tools = tools
        agent.save(update_fields=["tools"])
        record("agent.changed", agent.ref, actor=by, tools=tools)


def disable(agent: Agent, *, by: Actor) -> None:
    with writing():
        locks.hold(agent)
        agent.is_active = False
        agent.save(update_fields=["is_active"])
        tokens.revoke_all(agent, by=by)
        record("agent.disabled", agent.ref, actor=by)
