"""A service's credentials: encrypted as they come in, and opened only to make a call."""

import operator
import os
import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

from cryptography.fernet import InvalidToken

from catalog.connectors.scrubbing import CREDENTIAL, SHORTEST, secrets_among
from catalog.models import Service
from catalog.spec.auth import Auth, Basic, OAuth, Secret
from catalog.spec.services import Sandbox, ServiceSpec
from core import encryption, exactjson

ACCOUNT = re.compile(
    r"tenant|account|organi[sz]ation|(?<![a-z])org(id)?(?![a-z])|project|workspace|company|realm|merchant", re.I
)


class Unavailable(Exception):
    """A credential can't be had. The message names it and never holds it."""


def places(part: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Secret]]:
    """Every credential in a service's spec, with the keys that lead to it."""
    if isinstance(part, Secret):
        yield path, part
    elif isinstance(part, ServiceSpec | Sandbox | Auth | Basic | OAuth | dict):
        for key, member in dict(part).items():
            yield from places(member, (*path, key))


def sealed(spec: ServiceSpec, earlier: Service | None) -> tuple[dict[str, Any], dict[str, str]]:
    """The service as it can be stored and exported, and its literal credentials, encrypted."""
    source, secrets = spec.written(), {}
    for path, secret in places(spec):
        if secret.env:
            continue
        place = ".".join(path)
        # Otherwise whoever may edit an address could have the stored credentials sent to their own.
        kept = earlier.secrets if earlier and _recipients(earlier.spec, path) == _recipients(spec, path) else {}
        if secret.value is not None:
            unchanged = place in kept and _opened(kept[place]) == secret.value
            secrets[place] = kept[place] if unchanged else encryption.encrypt(secret.value)
        elif place in kept:
            secrets[place] = kept[place]
        else:
            raise Unavailable(f"No value is stored for {place} at this address. Give the value again.")
        reduce(operator.getitem, path[:-1], source)[path[-1]] = {"stored": True}
    if spec.sandbox:
        _ensure_own(spec, secrets)
    return source, secrets


def destination(spec: ServiceSpec, secrets: dict[str, str]) -> str:
    """What approvals are bound to: the address, and whatever picks the account there."""
    picked = accounts(spec, secrets)
    return f"{spec.destination} account:{exactjson.fingerprint(picked)[:12]}" if picked else spec.destination


def accounts(spec: ServiceSpec, secrets: dict[str, str]) -> dict[str, Any]:
    """The values that pick the account, by place. Some are stored as credentials, so they are only for comparing."""
    named: dict[str, Any] = {
        ".".join(path): secret.env or _opened(secrets[".".join(path)])
        for path, secret in places(spec)
        if path[0] in ("headers", "query", "arguments") and ACCOUNT.search(path[-1]) and not CREDENTIAL.search(path[-1])
    }
    return named | {f"tenant.{name}": value for name, value in spec.tenant.items()}


def _recipients(spec: ServiceSpec, path: tuple[str, ...]) -> tuple[str, str] | None:
    sent_by = spec.as_sandbox() if path[0] == "sandbox" else spec
    return sent_by.recipients if sent_by else None


def _ensure_own(spec: ServiceSpec, secrets: dict[str, str]) -> None:
    """A live credential at the sandbox would be a leak, and at some destinations makes the call a live one."""
    marks = {path: _marks(path, secret, secrets) for path, secret in places(spec)}
    live = {mark for path, found in marks.items() if path[0] != "sandbox" for mark in found}
    for path, found in marks.items():
        if path[0] == "sandbox" and found & live:
            raise Unavailable(f"{'.'.join(path)} is a live credential. Give the sandbox its own.")


def _marks(path: tuple[str, ...], secret: Secret, secrets: dict[str, str]) -> set[str]:
    if secret.env:
        return {secret.env}
    value = _opened(secrets[".".join(path)]) or ""
    is_secret = path[-1] in ("bearer", "password", "client_secret") or path[-2] in ("arguments", "path")
    return {part for part in ([value] if is_secret else secrets_among({path[-1]: value})) if len(part) >= SHORTEST}


def newly_exposed(spec: ServiceSpec, earlier: Service | None) -> list[str]:
    """The operator's variables that this service would send to someone who isn't sent them yet."""
    known = _variables(earlier.spec) if earlier else set()
    return sorted({name for *_, name in _variables(spec) - known})


def _variables(spec: ServiceSpec) -> set[tuple[object, tuple[str, ...], str]]:
    # With their places, since a secret that is moved to a field that the destination stores can be read back.
    return {(_recipients(spec, path), path, secret.env) for path, secret in places(spec) if secret.env}


def reveal(service: Service, part: str) -> dict[str, str]:
    """The credentials under one key of a service, by name."""
    found = places(getattr(service.spec, part), (part,))
    return {path[-1]: _value(service, ".".join(path), secret) for path, secret in found}


def _value(service: Service, place: str, secret: Secret) -> str:
    if not secret.env:
        if (stored := _opened(service.secrets[place])) is None:
            raise Unavailable(f"{place} can't be decrypted: this worker's key isn't the server's.")
        return stored
    value = os.environ.get(secret.env, "").strip()
    if not value or not value.isprintable():
        raise Unavailable(f"{secret.env} is not set to a line of text where the worker runs.")
    return value


def _opened(token: str) -> str | None:
    try:
        return encryption.decrypt(token)
    except InvalidToken:
        return None
