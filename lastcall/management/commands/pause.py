from typing import Any

from approvals import pauses
from approvals.models import Pause
from core.accounts.models import OPERATOR
from core.wording import moment
from lastcall.management.base import Subcommands


class Command(Subcommands):
    help = "Stop sending for a tool, a service, an agent or everything, and start again."

    def add_verbs(self) -> None:
        for method in (self.on, self.off):
            parser = self.verb(method)
            parser.add_argument("scope", choices=Pause.Scope.values)
            parser.add_argument("name", nargs="?", default="")
            if method == self.on:
                parser.add_argument("--why", default="")
        self.verb(self.list)

    def on(self, scope: str, name: str, why: str, **_: Any) -> None:
        """Pause. Calls that are already on their way finish."""
        pauses.pause(Pause.Scope(scope), name, why=why, by=OPERATOR)

    def off(self, scope: str, name: str, **_: Any) -> None:
        """Resume."""
        pauses.resume(Pause.Scope(scope), name, by=OPERATOR)

    def list(self, **_: Any) -> None:
        """Print what is paused."""
        for pause in Pause.objects.order_by("paused_at"):
            self.stdout.write(f"{pause.subject}, by {pause.paused_by} at {moment(pause.paused_at)} {pause.why}".strip())
