"""A service's credentials: encrypted as they come in, and opened only to make a call."""

import os
from typing import Any

from cryptography.fernet import InvalidToken

from catalog.models import Service
from catalog.spec.services import Secret, ServiceSpec
from core import encryption


class Unavailable(Exception):
    """A credential can't be had. The message names it and never holds it."""


def _places(spec: ServiceSpec) -> dict[tuple[str, str], Secret]:
    return {("headers", name): secret for name, secret in spec.headers.items()}


def sealed(spec: ServiceSpec, earlier: Service | None) -> tuple[dict[str, Any], dict[str, str]]:
    """The service as it can be stored and exported, and its literal credentials, encrypted."""
    source, secrets = spec.written(), {}
    # Otherwise whoever may edit an address could have the stored credentials sent to their own.
    kept = earlier.secrets if earlier and earlier.destination == spec.destination else {}
    for (part, name), secret in _places(spec).items():
        if secret.env:
            continue
        place = f"{part}.{name}"
        if secret.value is not None:
            unchanged = place in kept and _opened(kept[place]) == secret.value
            secrets[place] = kept[place] if unchanged else encryption.encrypt(secret.value)
        elif place in kept:
            secrets[place] = kept[place]
        else:
            raise Unavailable(f"No value is stored for {place} at this address. Give the value again.")
        source[part][name] = {"stored": True}
    return source, secrets


def reveal(service: Service, part: str) -> dict[str, str]:
    """The credentials under one key of a service, by name."""
    places = _places(service.spec).items()
    return {name: _value(service, f"{part}.{name}", secret) for (under, name), secret in places if under == part}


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
