from datetime import timedelta
from typing import Any

from django.core.management import CommandParser

from core.wording import counted
from lastcall.management.base import Plain, duration
from lastcall.ops import retention


class Command(Plain):
    help = "Remove the arguments and results of old actions, for good."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--older-than", type=duration, required=True, metavar="TIME", help="Such as 90d.")
        parser.add_argument("--dry-run", action="store_true", help="Only count.")

    def handle(self, older_than: timedelta, dry_run: bool, **_: Any) -> None:
        removed, kept = retention.purge(older_than, dry_run=dry_run)
        self.stdout.write(
            f"{'Would remove' if dry_run else 'Removed'} the contents of {counted(removed, 'action')}. "
            f"Kept {kept:,} as old that can still be undone, or that a task or a run still needs."
        )
