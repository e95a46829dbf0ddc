from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from core.errors import Refusal


class Subcommands(BaseCommand):
    """A command such as `lastcall agent`, whose verbs are methods. Their docstrings are their help."""

    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        self._verbs = parser.add_subparsers(required=True, metavar="VERB")
        self.add_verbs()

    def add_verbs(self) -> None:
        raise NotImplementedError

    def verb(self, method: Callable[..., None]) -> ArgumentParser:
        name = method.__name__.removesuffix("_").replace("_", "-")  # as in import_, whose verb is a keyword
        parser = self._verbs.add_parser(name, help=method.__doc__, description=method.__doc__)
        parser.set_defaults(verb=method)
        return parser

    def handle(self, verb: Callable[..., None], **options: Any) -> None:
        try:
            verb(**options)
        except Refusal as refusal:
            raise CommandError(refusal.message) from None


def listed(values: list[str] | None) -> list[str]:
    """An option that may be repeated, or given as a list with commas."""
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]
