from typing import Any

from django.core.management import CommandError

from core.accounts import links, people, tokens
from core.accounts.models import OPERATOR, Link, Role
from lastcall.management.base import Subcommands, listed


class Command(Subcommands):
    help = "Add people and manage their access."

    def add_verbs(self) -> None:
        add = self.verb(self.add)
        add.add_argument("name")
        add.add_argument("--role", nargs="+", action="extend", required=True, help=" or ".join(Role.values))
        add.add_argument("--group", nargs="+", action="extend", help="a group that approval rules can ask for")
        add.add_argument("--email", default="")
        for method in (self.link, self.token, self.revoke, self.deactivate):
            self.verb(method).add_argument("name")

    def add(self, name: str, role: list[str], group: list[str] | None, email: str, **_: Any) -> None:
        """Add a person, and print a one-time link for them to set a password."""
        roles = [word.lower() for word in listed(role)] or [""]
        if unknown := set(roles) - set(Role.values):
            raise CommandError(f"There is no role {min(unknown)!r}. The roles are {', '.join(Role.values)}.")
        self.link(people.add(name, roles=roles, groups=listed(group), email=email, by=OPERATOR).name)

    def link(self, name: str, **_: Any) -> None:
        """Print a new one-time link for a person to set their password."""
        self.stdout.write(links.make(Link.Purpose.SET_PASSWORD, people.named(name), by=OPERATOR))

    def token(self, name: str, **_: Any) -> None:
        """Print a new API token for a person."""
        self.stdout.write(tokens.issue(people.named(name), by=OPERATOR))

    def revoke(self, name: str, **_: Any) -> None:
        """Revoke a person's API tokens."""
        tokens.revoke_all(people.named(name), by=OPERATOR)

    def deactivate(self, name: str, **_: Any) -> None:
        """End a person's access. What they approved, if it is still unsent, is asked again."""
        people.deactivate(people.named(name), by=OPERATOR)
