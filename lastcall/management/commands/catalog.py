import io
import sys
from typing import Any

from django.core.management import CommandError

from catalog import diffs, documents, publishing
from core.accounts.models import OPERATOR
from lastcall.management.base import Subcommands


class Command(Subcommands):
    help = "Apply or export the catalog of tools."

    def add_verbs(self) -> None:
        apply = self.verb(self.apply)
        apply.add_argument("file", help="a YAML or JSON file, or - for standard input")
        apply.add_argument("--dry-run", action="store_true", help="show the diff and change nothing")
        apply.add_argument("--note", default="", help="why, for each new version's history")
        self.verb(self.export)

    def handle(self, *args: Any, **options: Any) -> None:
        # `apply` reads UTF-8, so an export must be UTF-8 whatever the locale.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        super().handle(*args, **options)

    def apply(self, file: str, dry_run: bool, note: str, **_: Any) -> None:
        """Publish the services and tools in a file. Those that it leaves out stay as they are."""
        plan = publishing.plan(documents.load(read(file)))
        report = list(diffs.of_plan(plan, detailed=dry_run))
        if not dry_run:
            publishing.publish(plan, by=OPERATOR, note=note)
        self.stdout.write("\n".join(report) or "Nothing to change.")

    def export(self, **_: Any) -> None:
        """Write the catalog as YAML, without its stored credentials."""
        self.stdout.write(documents.dump(publishing.export()))


def read(file: str) -> bytes:
    try:
        with sys.stdin.buffer if file == "-" else open(file, "rb") as source:
            return source.read(documents.MAX_BYTES + 1)
    except OSError as error:
        raise CommandError(f"{file} can't be read: {error.strerror}.") from None
