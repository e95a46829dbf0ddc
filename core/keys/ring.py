"""Which keys this process holds, and which of them is in use.

The database names the current key. So a new key can be handed to every process before any of them uses it, and a
process that was left out refuses to write what the others couldn't read.
"""

import base64
from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from core.errors import Conflict
from core.keys import material
from core.keys.models import Key


class MissingKey(Conflict):
    pass


def held() -> dict[str, str]:
    """By id, newest first. The file is read afresh, so a rotation needs no restart."""
    file = settings.LASTCALL_KEY_FILE
    return {material.id_of(key): key for key in (material.parse(file.read_text()) if file else settings.LASTCALL_KEYS)}


def current_id() -> str:
    row, _ = Key.objects.get_or_create(is_current=True, defaults={"id": lambda: next(iter(held()))})
    return str(row.pk)


def current() -> str:
    wanted = current_id()
    if key := held().get(wanted):
        return key
    raise MissingKey(
        f"The database uses key {wanted}, which this process doesn't have. Give every server, worker and command "
        "the same LASTCALL_KEY. If the key is gone for good, run `lastcall keys rotate --lost`."
    )


def known() -> dict[str, str]:
    """The keys that are held, and the retired ones that they open."""
    keys = held()
    for wrapped in Key.objects.exclude(wrapped="").values_list("wrapped", flat=True):
        for key in list(keys.values()):
            with suppress(InvalidToken):
                retired = cipher(key, "keys").decrypt(wrapped).decode()
                keys[material.id_of(retired)] = retired
    return keys


def switch_to(key: str) -> None:
    Key.objects.update(is_current=False)
    Key.objects.create(id=material.id_of(key), is_current=True)


def wrap_retired(current_key: str) -> None:
    """Keep each retired key encrypted under the current one, which is then enough to check every old seal."""
    keys = known()
    for row in Key.objects.filter(is_current=False, pk__in=keys):
        row.wrapped = cipher(current_key, "keys").encrypt(keys[row.pk].encode()).decode()
        row.save()


def cipher(key: str, purpose: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(material.derive(key, purpose)))
