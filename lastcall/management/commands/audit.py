import re
from contextlib import suppress
from typing import Any

from django.core.management import CommandError

from core.audit import exports, sealing, verifying
from core.audit.filters import Filters
from core.wording import counted
from lastcall.management.base import Subcommands

MOST_SHOWN = 20


class Command(Subcommands):
    help = "Check, and write out, the audit trail."

    def add_verbs(self) -> None:
        verify = self.verb(self.verify)
        verify.add_argument("--head", help="as printed by an earlier check: fail unless it is still in the chain")
        verify.add_argument("--read-only", action="store_true", help="leave the newest events unsealed")
        export = self.verb(self.export)
        export.add_argument("--format", choices=exports.FORMATS, default="jsonl")
        export.add_argument("--actor", help="a name, or an id such as user:7")
        export.add_argument("--kind", help="how it starts, such as user. or action.rejected")
        export.add_argument("--subject", help="an id, or the name of a person or an agent")
        for name in ("--since", "--until"):
            export.add_argument(name, metavar="YYYY-MM-DD", help="a day in UTC, which is included")

    def verify(self, head: str | None, read_only: bool, **_: Any) -> None:
        """Name each event that was changed, removed, reordered or inserted, and print the head of the chain."""
        if head is not None and not re.fullmatch(r"\d+:[0-9a-f]{64}", head := head.strip()):
            raise CommandError("A head is a number, a colon and 64 hexadecimal digits, as this command prints it.")
        report = verifying.verify(head=head)
        intact = f"{counted(report.intact, 'sealed event')} intact"
        if report.problem_count:
            self.stdout.write("\n".join(report.problems()[:MOST_SHOWN]))
            raise CommandError(f"The audit trail doesn't verify: {counted(report.problem_count, 'problem')}, {intact}.")
        self.stdout.write(f"The audit trail verifies: {intact}.")
        if report.unsealed:
            self.stdout.write(f"{counted(report.unsealed, 'newer event')} had no seal to be checked against.")
            if not read_only:
                sealing.seal_all()
        if last := report.last if read_only else sealing.newest():
            self.stdout.write(f"Sealed through event {last.through}.\nHead: {last.head}")

    def export(self, format: str, **filters: Any) -> None:
        """Write events to standard output, oldest first."""
        with suppress(BrokenPipeError):  # the reader has seen enough
            for page in exports.FORMATS[format].export(Filters(filters).events()):
                self.stdout.write(page, ending="")
