from typing import Any

from lastcall.management.base import Plain
from lastcall.ops import checkups, moving


class Command(Plain):
    help = "Move this home's embedded database into the unused PostgreSQL database at DATABASE_URL."

    def handle(self, **_: Any) -> None:
        count, aside = moving.move()
        self.stdout.write(f"Moved {count:,} rows. The old database is now {aside}: never serve from it again.")
        for finding in checkups.of_the_key():
            self.stderr.write(finding.text)
