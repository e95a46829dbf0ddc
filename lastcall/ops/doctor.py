"""Explaining a broken set-up. This much works when the settings or the database won't load. It migrates nothing."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import Error as DatabaseError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor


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
        executor = MigrationExecutor(connection)
        loader = executor.loader
        if later := [
            key for key in loader.applied_migrations if key not in loader.graph.nodes and key[0] != "django_rq"
        ]:
            yield Finding("problem", f"A later release has used this database (it has {later[0][1]}). Upgrade.")
        elif executor.migration_plan(loader.graph.leaf_nodes()):
            yield Finding(
                "warning", "The database is new or behind this release. Run `lastcall migrate`, then ask again."
            )
        else:
            yield Finding("ok", f"The {connection.display_name} database answers, and is up to date.")
            yield from checkups.of_the_data()
    except DatabaseError as error:
        cause = " ".join(str(error).split())
        advice = "Check DATABASE_URL, and that PostgreSQL is running"
        if connection.vendor == "sqlite":
            advice = f"Check {connection.settings_dict['NAME']}, or restore a backup into a new home"
        yield Finding("problem", f"The database can't be used: {cause.rstrip('.?')}. {advice}.")
