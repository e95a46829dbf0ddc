"""Explaining a broken set-up. This much works when the settings or the database won't load. It migrates nothing."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import Error as DatabaseError
from django.db import connection


class Finding(NamedTuple):
    verdict: Literal["ok", "warning", "problem"]
    text: str


def report() -> int:
    """Print what is found, and give the exit code."""
    problems = 0
    for verdict, text in _findings():
        print(f"{verdict:8} {text}", flush=True)
        problems += verdict == "problem"
    return 1 if problems else 0


def _findings() -> Iterator[Finding]:
    try:
        django.setup()
    except (ImproperlyConfigured, OSError, ValueError) as error:
        yield Finding("problem", f"The settings or the home won't load. {error}")
        return
    mode = "production" if settings.REDIS_URL else "embedded"
    yield Finding("ok", f"The settings load: {mode} mode, with the home at {settings.LASTCALL_HOME}.")
    from lastcall.ops import checkups  # it imports models

    yield from checkups.of_the_host()
    try:
        yield (schema := checkups.of_the_schema())
        if schema.verdict == "ok":
            yield from checkups.of_the_data()
    except DatabaseError as error:
        cause = " ".join(str(error).split())
        advice = "Check DATABASE_URL, and that PostgreSQL is running"
        if connection.vendor == "sqlite":
            advice = f"Check {connection.settings_dict['NAME']}, or restore a backup into a new home"
        yield Finding("problem", f"The database can't be used: {cause.rstrip('.?')}. {advice}.")
