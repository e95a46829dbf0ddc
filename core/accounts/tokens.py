"""Bearer tokens for agents and people."""

import hashlib
import secrets
from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import F, QuerySet

from core.accounts import locks
from core.accounts.models import Actor, Agent, Token, User
from core.audit.trail import record
from core.errors import Conflict
from core.prepared import prepared
from core.writes import writing


def hashed(secret: str) -> str:
    # A secret of 256 random bits needs no slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()


def issue(holder: User | Agent, *, by: Actor) -> str:
    """Make a token. This is the only time that it can be read."""
    kind = "agent" if isinstance(holder, Agent) else "user"
    secret = f"lc_{kind}_{secrets.token_urlsafe(32)}"
    with writing():
        locks.hold_active(holder)
        Token.objects.create(hash=hashed(secret), **{kind: holder})
        record("token.issued", holder.ref, actor=by)
    return secret


def revoke_all(holder: User | Agent, *, by: Actor) -> None:
    with writing():
        locks.hold(holder)
        holder.tokens.all().delete()
        record("token.revoked", holder.ref, actor=by)


def revoke(holder: User | Agent, label: str, *, by: Actor) -> None:
    with writing():
        if not (token := next((token for token in holder.tokens.all() if token.label == label), None)):
            raise Conflict("This token has already been revoked.")
        token.delete()
        record("token.revoked", holder.ref, actor=by, token=label)


def holders(secrets: Iterable[str]) -> dict[str, User | Agent]:
    """Who each token belongs to. It is read afresh on every call, so that revoking takes effect at once."""
    by_hash = {hashed(secret): secret for secret in set(secrets)}
    of_agents = {digest for digest, secret in by_hash.items() if secret.startswith("lc_agent_")}
    found: list[Any] = [*_agents(of_agents), *_people(by_hash.keys() - of_agents)]
    return {by_hash[holder.token]: holder for holder in found}


@prepared
def _agents(hashes: Collection[str]) -> QuerySet[Agent]:
    return Agent.objects.filter(tokens__hash__in=hashes, is_active=True).annotate(token=F("tokens__hash"))


@prepared
def _people(hashes: Collection[str]) -> QuerySet[User]:
    return User.objects.filter(tokens__hash__in=hashes, is_active=True).annotate(token=F("tokens__hash"))


def rotate(holder: User | Agent, *, by: Actor) -> str:
    with writing():
        revoke_all(holder, by=by)
        return issue(holder, by=by)
