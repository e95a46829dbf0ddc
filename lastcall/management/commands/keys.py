from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from core.accounts.models import OPERATOR
from core.keys import material, ring
from core.keys.models import Key
from core.wording import counted, moment
from lastcall import home, rotation
from lastcall.management.base import Subcommands


class Command(Subcommands):
    help = "Rotate the key that encrypts stored secrets and seals the audit trail."

    def add_verbs(self) -> None:
        self.verb(self.status)
        self.verb(self.new)
        lost = "go on without the current key, giving up what only it can open"
        self.verb(self.rotate).add_argument("--lost", action="store_true", help=lost)

    def status(self, **_: Any) -> None:
        """List the keys by id, and how many stored secrets each one opens."""
        ring.current_id()
        held, secrets, used = ring.held(), rotation.secrets_by_key(), Key.objects.order_by("-since")
        states = dict.fromkeys(held, "not used yet")
        states |= {key.pk: f"current since {moment(key.since)}" if key.is_current else "retired" for key in used}
        for key_id, state in states.items():
            where = "held here" if key_id in held else "not held here"
            self.stdout.write(f"{key_id}  {state}, {where}, opens {counted(secrets[key_id], 'secret')}")
        if secrets[None]:
            self.stdout.write(f"No known key opens {counted(secrets[None], 'secret')}.")

    def new(self, **_: Any) -> None:
        """Make a key without using it yet: add it to the key file, or print it for LASTCALL_KEY."""
        ring.current_id()  # or the new key would be taken for the first
        then = "on every server and worker, restart them, and run `lastcall keys rotate`."
        if settings.LASTCALL_KEY_FILE:
            self._add_to_file()
            self.stdout.write(f"Added a key to {settings.LASTCALL_KEY_FILE}. Have that file {then}")
        else:
            self.stdout.write(material.new())
            self.stderr.write(f"Put this key and a comma before the value of LASTCALL_KEY {then}", style_func=str)

    def rotate(self, lost: bool, **_: Any) -> None:
        """Switch to the newest key, and encrypt every stored secret under it. Embedded mode makes the key too."""
        # With SQLite every process is on this host, and reads this file.
        is_shared = connection.vendor == "sqlite" and settings.LASTCALL_KEY_FILE
        if is_shared and ring.current_id() == next(iter(ring.held())):
            self._add_to_file()
        done = rotation.rotate(by=OPERATOR, old_key_is_lost=lost)
        state = "is now current" if done.is_new else "was already current (`lastcall keys new` makes another)"
        self.stdout.write(f"Key {done.key_id} {state}. {counted(done.encrypted, 'secret')} encrypted under it.")
        if done.unreadable:
            self.stdout.write(
                f"No known key opens {counted(done.unreadable, 'secret')}. Give those credentials again, "
                "and reset two-step sign-in for the people who can't use theirs."
            )

    def _add_to_file(self) -> None:
        try:
            home.add_key(settings.LASTCALL_HOME)
        except OSError as error:
            raise CommandError(f"The key file can't be written, so nothing was changed: {error}") from None
