"""Keys as text. The settings import this, so it needs no Django."""

import hmac
import secrets

SHORTEST = 32


def new() -> str:
    return secrets.token_urlsafe(48)


def parse(text: str) -> list[str]:
    """The keys in LASTCALL_KEY or in the key file, newest first."""
    keys = text.replace(",", " ").split()
    if not keys or min(map(len, keys)) < SHORTEST:
        raise ValueError(f"Each key, in LASTCALL_KEY or the key file, must be at least {SHORTEST} characters long.")
    return keys


def derive(key: str, purpose: str) -> bytes:
    return hmac.digest(key.encode(), purpose.encode(), "sha256")


def id_of(key: str) -> str:
    """A name for a key that gives nothing of it away."""
    return derive(key, "id").hex()[:12]


def connection_name(key: str) -> str:
    """What a process whose newest key this is calls itself on PostgreSQL, so that a rotation can see who is ready."""
    return f"lastcall:{id_of(key)}"
