from typing import Any

from core.accounts import agents, tokens
from core.accounts.models import OPERATOR
from core.writes import writing
from lastcall.management.base import Subcommands, listed


class Command(Subcommands):
    help = "Add agents and manage their tokens."

    def add_verbs(self) -> None:
        for method in (self.add, self.allow, self.rotate, self.disable):
            parser = self.verb(method)
            parser.add_argument("name")
            if method in (self.add, self.allow):
                tools = "the tools that it may call, such as 'get_*,refund_order'"
                parser.add_argument("--tools", metavar="GLOB", nargs="+", action="extend", required=True, help=tools)

    def add(self, name: str, tools: list[str], **_: Any) -> None:
        """Add an agent, and print its token."""
        with writing():
            token = tokens.issue(agents.add(name, tools=listed(tools), by=OPERATOR), by=OPERATOR)
        self.stdout.write(token)

    def allow(self, name: str, tools: list[str], **_: Any) -> None:
        """Replace the list of tools that an agent may call."""
        agents.allow(agents.named(name), tools=listed(tools), by=OPERATOR)

    def rotate(self, name: str, **_: Any) -> None:
        """Revoke an agent's tokens, and print a new one."""
        self.stdout.write(tokens.rotate(agents.named(name), by=OPERATOR))

    def disable(self, name: str, **_: Any) -> None:
        """Revoke an agent's tokens for good. Its unsent actions will not run."""
        agents.disable(agents.named(name), by=OPERATOR)
