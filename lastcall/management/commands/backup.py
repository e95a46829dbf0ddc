from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from lastcall.management.base import Plain
from lastcall.ops import backups


class Command(Plain):
    help = "Write the whole database to a new file. Lastcall can keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **_: Any) -> None:
        backups.write(file)
        key = settings.LASTCALL_KEY_FILE or "LASTCALL_KEY"
        self.stdout.write(f"Wrote {file}. A restore also needs the key, which isn't in it: keep {key} somewhere else.")
