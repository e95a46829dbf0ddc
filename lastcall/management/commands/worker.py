from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from lastcall.worker.processes import allow_many_sockets


class Command(BaseCommand):
    help = "Run RQ workers, and restart any that die."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--processes", type=int, default=2, choices=range(1, 65), metavar="N")

    def handle(self, processes: int, **_: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("Workers need DATABASE_URL and REDIS_URL. Without them, `lastcall serve` does the work.")
        from lastcall.worker.supervisor import supervise

        allow_many_sockets()
        print(f"Lastcall is working, with {processes} RQ workers.", flush=True)
        supervise(processes)
