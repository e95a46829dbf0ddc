from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from core.wording import moment
from lastcall.management.commands import restored
from lastcall.ops import backups


class Command(restored.Command):
    help = "Load a backup into an unused database, and put in doubt what may have been done since."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        self.add_watch(parser)

    def handle(self, **options: Any) -> None:
        taken_at, doubts = backups.restore(options["file"], watch=options["watch"])
        self.stdout.write(f"Restored the backup taken at {moment(taken_at)}.")
        self.tell(doubts, options["watch"])
