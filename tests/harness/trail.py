"""Lifting the triggers that keep the audit trail append-only, as the owner of the database could."""

import contextlib
from importlib import import_module

from django.db import connection


@contextlib.contextmanager
def unguarded():
    migration = import_module("core.audit.migrations.0002_append_only")
    with connection.cursor() as cursor:
        for statement in migration.removals(connection.vendor):
            cursor.execute(statement)
        try:
            yield
        finally:
            for statement in migration.guards(connection.vendor):
                cursor.execute(statement)
