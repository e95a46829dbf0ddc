from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.db import connection

from core.accounts import links, people
from core.accounts.models import OPERATOR, Link
from lastcall import serving


class Command(BaseCommand):
    help = "Serve the pages and the API. In embedded mode this also does the work."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, host: str, port: int, **_: Any) -> None:
        listener = serving.listen(host, port)
        mode = "production mode: also run `lastcall worker`" if settings.REDIS_URL else "embedded mode"
        lines = [f"Lastcall is at {settings.LASTCALL_URL} ({mode})."]
        if host in serving.EVERY_ADDRESS and not settings.LASTCALL_PUBLIC_URL:
            lines.append("Set LASTCALL_URL to the address that people will use, or pages answer only on this machine.")
        if not people.has_admin():
            # Only someone who can read this output can become the first admin.
            lines.append(f"Create the first admin at {links.make(Link.Purpose.FIRST_ADMIN, by=OPERATOR)}")
        connection.close()
        serving.serve(listener, when_ready=lambda: print(*lines, sep="\n", flush=True))
