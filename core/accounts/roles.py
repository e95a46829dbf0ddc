"""The part of `access` that needs only the actor, for the layers below `approvals`."""

from django.http import HttpRequest

from core.accounts.models import Actor, Agent, Role, User
from core.errors import Forbidden, Unauthenticated


def agent(actor: Actor) -> Agent:
    if not isinstance(actor, Agent):
        raise Forbidden("Only an agent can do this, and this is a person's token.")
    return actor


def person(actor: Actor, role: Role | None = None) -> User:
    if not isinstance(actor, User) or not actor.is_active:
        raise Forbidden("Only a person can do this, and never with an agent's token.")
    if role and role not in actor.roles:
        raise Forbidden(f"This needs the {role} role, which {actor.name} doesn't have.")
    return actor


def visitor(request: HttpRequest, role: Role | None = None) -> User:
    """The actor behind a page's request."""
    if not isinstance(request.user, User):
        raise Unauthenticated("Sign in first.")
    return person(request.user, role)
