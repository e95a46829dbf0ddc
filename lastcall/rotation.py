"""Changing the key that encrypts stored secrets and seals the audit trail."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from allauth.mfa.models import Authenticator
from cryptography.fernet import InvalidToken
from django.db import connection
from django.db.models import Model

from approvals.models import Channel
from catalog.models import LOCK as CATALOG_LOCK
from catalog.models import Service, ServiceDraft
from core import encryption
from core.accounts.models import Actor
from core.audit import sealing
from core.audit.trail import record
from core.errors import Conflict
from core.keys import material, ring
from core.keys.models import Key
from core.sql import lock_names
from core.writes import writing

# Every column that is an encrypted value, or a JSON map of them: all its members, or those that are named.
PLACES: list[tuple[type[Model], str, set[str] | None]] = [
    (Service, "secrets", None),
    (ServiceDraft, "sealed", None),
    (Channel, "secrets", None),
    (Authenticator, "data", {"secret", "seed"}),
]


@dataclass(frozen=True)
class Rotation:
    key_id: str
    is_new: bool
    encrypted: int
    unreadable: int


def rotate(*, by: Actor, old_key_is_lost: bool = False) -> Rotation:
    """Make the newest held key current and encrypt every secret under it, in one transaction."""
    with writing():
        lock_names([CATALOG_LOCK, sealing.LOCK])
        key_id, key = next(iter(ring.held().items()))
        if not old_key_is_lost:
            ring.current()
        if is_new := key_id != ring.current_id():
            _ensure_fit(key)
            ring.switch_to(key)
            record("key.rotated", f"key:{key_id}", actor=by)
            sealing.seal_under_new_key()
        ring.wrap_retired(key)
        cipher, encrypted, unreadable = encryption.cipher([key, *ring.known().values()]), 0, 0
        revisions = {service.name: service.revision for service in Service.objects.all()}
        for row, column, values, names in _stored():
            for name in names:
                try:
                    values[name] = cipher.rotate(values[name]).decode()
                    encrypted += 1
                except InvalidToken:
                    unreadable += 1
            row.save(update_fields=[column])
        # A service's revision covers its ciphertext, and a change that awaits review must not go stale over that.
        for service in Service.objects.all():
            held = ServiceDraft.objects.filter(name=service.name, based_on=revisions[service.name])
            held.update(based_on=service.revision)
    return Rotation(key_id, is_new, encrypted, unreadable)


def secrets_by_key() -> Counter[str | None]:
    """How many stored secrets each key opens. None counts those that no known key does."""
    ciphers = {key_id: encryption.cipher([key]) for key_id, key in ring.known().items()}

    def opener(token: str) -> str | None:
        for key_id, cipher in ciphers.items():
            with suppress(InvalidToken):
                cipher.decrypt(token)
                return key_id
        return None

    with writing():
        return Counter(opener(values[name]) for _, _, values, names in _stored() for name in names)


def _stored() -> Iterator[tuple[Model, str, dict[str, Any], set[str]]]:
    """Each locked row and its column, with the mapping in it that holds encrypted values and their names."""
    for model, column, only in PLACES:
        for row in model._default_manager.order_by("pk").select_for_update(no_key=True):
            values = getattr(row, column)
            if isinstance(values, str):
                yield row, column, vars(row), {column}
            elif names := values.keys() & (only or values):
                yield row, column, values, names


def _ensure_fit(key: str) -> None:
    key_id = material.id_of(key)
    if Key.objects.filter(pk=key_id).exists():
        raise Conflict(f"Key {key_id} comes first, but has been retired. List the newest key first.")
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT DISTINCT coalesce(host(client_addr), 'the database host') FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
            " AND starts_with(application_name, 'lastcall:') AND application_name <> %s",
            [material.connection_name(key)],
        )
        if hosts := sorted(host for (host,) in cursor.fetchall()):
            raise Conflict(
                f"Nothing was changed: a server or worker on {', '.join(hosts)} was started without key {key_id}. "
                "Give it the key, first in the list, and restart it."
            )
