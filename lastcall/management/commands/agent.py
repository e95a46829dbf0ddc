from typing import Any

from approvals.invariants import setting
from approvals.notices import setup
from catalog import documents
from core.accounts import agents, tokens
from core.accounts.models import OPERATOR
from core.errors import Invalid
from core.writes import writing
from lastcall.management.base import Subcommands, listed, read


class Command(Subcommands):
    help = "Add agents and manage their tokens."

    def add_verbs(self) -> None:
        for method in (self.add, self.allow, self.rotate, self.callback, self.invariants, self.disable):
            parser = self.verb(method)
            parser.add_argument("name")
            if method in (self.add, self.allow):
                tools = "the tools that it may call, such as 'get_*,refund_order'"
                parser.add_argument("--tools", metavar="GLOB", nargs="+", action="extend", required=True, help=tools)
            if method == self.invariants:
                choice = parser.add_mutually_exclusive_group()
                choice.add_argument("--set", dest="file", metavar="FILE", help="replace them from a YAML file")
                choice.add_argument("--clear", action="store_true", help="remove them all")
            if method == self.callback:
                choice = parser.add_mutually_exclusive_group(required=True)
                choice.add_argument("--url", help="where to post when its actions and runs settle")
                choice.add_argument("--off", action="store_true", help="stop calling it back")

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

    def callback(self, name: str, url: str | None, **_: Any) -> None:
        """Set where an agent is called back, and print a new signing secret."""
        if url is None:
            setup.clear_callback(agents.named(name), by=OPERATOR)
        else:
            self.stdout.write(setup.set_callback(agents.named(name), url, by=OPERATOR))

    def invariants(self, name: str, file: str | None, clear: bool, **_: Any) -> None:
        """Print an agent's conditions and budgets as YAML, or replace them."""
        agent = agents.named(name)
        document = documents.load(read(file)) if file else None
        if file and not document:
            raise Invalid(f"{file} is empty, so nothing has changed. To remove them all, use --clear.")
        if file or clear:
            setting.change(agent, document, by=OPERATOR)
        self.stdout.write(setting.as_text(agent), ending="")
        for glob in setting.unmatched(agent):
            self.stderr.write(f"No tool matches {glob}, so nothing is held to that.")

    def disable(self, name: str, **_: Any) -> None:
        """Revoke an agent's tokens for good. Its unsent actions will not run."""
        agents.disable(agents.named(name), by=OPERATOR)
