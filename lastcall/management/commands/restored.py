from datetime import timedelta
from typing import Any

from django.core.management import CommandParser

from core.wording import counted, span
from lastcall.management.base import Plain, duration
from lastcall.ops import checkups, restoring


class Command(Plain):
    help = "Run this after restoring the database with another tool, before any server or worker starts."

    def add_arguments(self, parser: CommandParser) -> None:
        self.add_watch(parser)
        parser.add_argument("--end-watch", action="store_true", help="Only end the watch, once agents have caught up.")

    def add_watch(self, parser: CommandParser) -> None:
        meaning = "How long new writes need a person, as agents may repeat what was lost. Default: 24h."
        parser.add_argument("--watch", type=duration, default=timedelta(hours=24), metavar="TIME", help=meaning)

    def handle(self, **options: Any) -> None:
        if options["end_watch"]:
            restoring.end_watch()
            self.stdout.write("The watch has ended. New writes follow the catalog's rules again.")
        else:
            self.tell(restoring.restored(watch=options["watch"]), options["watch"])

    def tell(self, doubts: restoring.Doubts, watch: timedelta) -> None:
        self.stdout.write(
            f"Put {counted(doubts.actions, 'unfinished write')} in doubt, held {counted(doubts.runs, 'run')} and "
            f"suspended {counted(doubts.standing, 'standing approval')}. The desk will ask what probes can't tell.\n"
            f"For {span(watch)}, each new write that isn't safe to repeat needs a person. "
            "`lastcall restored --end-watch` ends that sooner.\n"
            "A token that was revoked after the backup works again, and so does an agent or a person who was shut out. "
            "Before starting, revoke them again (`lastcall agent rotate`, `agent disable`, `user revoke`, "
            "`user deactivate`), and redo later changes to passwords, roles, allow-lists, pauses and the catalog."
        )
        for finding in checkups.of_the_key():
            self.stderr.write(finding.text)
