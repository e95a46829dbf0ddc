from typing import Any

from django.core.management import CommandError

from core.accounts import links, people, tokens
from core.accounts.models import OPERATOR, Link, Role, User
from core.accounts.signin import totp
from lastcall.management.base import Subcommands, listed


def _roles(given: list[str]) -> list[str]:
    roles = [word.lower() for word in listed(given)] or [""]
    if unknown := set(roles) - set(Role.values):
        raise CommandError(f"There is no role {min(unknown)!r}. The roles are {', '.join(Role.values)}.")
    return roles


class Command(Subcommands):
    help = "Add people and manage their access."

    def add_verbs(self) -> None:
        self.verb(self.list)
        for method in (self.add, self.change):
            parser, roles = self.verb(method), " or ".join(Role.values)
            parser.add_argument("name")
            parser.add_argument("--role", nargs="+", action="extend", required=method == self.add, help=roles)
            parser.add_argument("--group", nargs="+", action="extend", help="a group that approval rules can ask for")
            parser.add_argument("--email", help="for notices and single sign-on")
        for other in (self.link, self.token, self.revoke, self.reset_totp, self.deactivate, self.reactivate):
            self.verb(other).add_argument("name")

    def add(self, name: str, role: list[str], group: list[str] | None, email: str | None, **_: Any) -> None:
        """Add a person, and print a one-time link for them to set a password."""
        self.link(people.add(name, roles=_roles(role), groups=listed(group), email=email or "", by=OPERATOR).name)

    def change(self, name: str, role: list[str] | None, group: list[str] | None, email: str | None, **_: Any) -> None:
        """Replace a person's roles, groups or email address. What isn't given stays; --group '' leaves no groups."""
        if role is None and group is None and email is None:
            raise CommandError("Say what to change: --role, --group or --email.")
        user = people.named(name, even_inactive=True)
        people.change(
            user,
            roles=user.roles if role is None else _roles(role),
            groups=user.groups if group is None else listed(group),
            email=user.email if email is None else email,
            seen=people.stamp(user),
            by=OPERATOR,
        )
        self._show(user)

    def link(self, name: str, **_: Any) -> None:
        """Print a new one-time link for a person to set their password."""
        self.stdout.write(links.make(Link.Purpose.SET_PASSWORD, people.named(name), by=OPERATOR))

    def token(self, name: str, **_: Any) -> None:
        """Print a new API token for a person."""
        self.stdout.write(tokens.issue(people.named(name), by=OPERATOR))

    def revoke(self, name: str, **_: Any) -> None:
        """Revoke a person's API tokens."""
        tokens.revoke_all(people.named(name), by=OPERATOR)

    def reset_totp(self, name: str, **_: Any) -> None:
        """Turn off two-step sign-in for a person who has lost their phone and their recovery codes."""
        totp.turn_off(people.named(name, even_inactive=True), by=OPERATOR)

    def deactivate(self, name: str, **_: Any) -> None:
        """End a person's access. What they approved, if it is still unsent, is asked again."""
        people.deactivate(people.named(name), by=OPERATOR)

    def reactivate(self, name: str, **_: Any) -> None:
        """Give a person their access back, and print a one-time link for them to set a password."""
        people.reactivate(people.named(name, even_inactive=True), by=OPERATOR)
        self.link(name)

    def list(self, **_: Any) -> None:
        """Print each person's name, state, roles, groups and email address, separated by tabs."""
        for user in User.objects.order_by("username"):
            self._show(user)

    def _show(self, user: User) -> None:
        state = "active" if user.is_active else "deactivated"
        self.stdout.write("\t".join([user.name, state, ",".join(user.roles), ",".join(user.groups), user.email]))
