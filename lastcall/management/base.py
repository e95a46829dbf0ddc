"""What the commands share: how they refuse, their verbs, and the reading of arguments."""

import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import OperationalError

from catalog import documents
from catalog.spec.values import parse_duration
from core.errors import Refusal


class Plain(BaseCommand):
    """A command whose refusals are a sentence and an exit code, not a traceback."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        except (OSError, OperationalError) as error:
            raise CommandError(error) from None


class Subcommands(Plain):
    """A command such as `lastcall agent`, whose verbs are methods. Their docstrings are their help."""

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
        verb(**options)


def duration(text: str) -> timedelta:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise ArgumentTypeError(error) from None


def listed(values: list[str] | None) -> list[str]:
    """An option that may be repeated, or given as a list with commas."""
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]


def read(file: str) -> bytes:
    """A file or, for `-`, standard input: enough of it for its reader to tell that it is too large."""
    try:
        with sys.stdin.buffer if file == "-" else open(file, "rb") as source:
            return source.read(documents.MAX_BYTES + 1)
    except OSError as error:
        raise CommandError(f"{file} can't be read: {error.strerror}.") from None
