"""Moving an embedded installation to PostgreSQL. Nothing is lost, so nothing is put in doubt."""

from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, OperationalError, connection, connections
from django.db.backends.sqlite3.base import DatabaseWrapper

from core.errors import Conflict, Invalid, NotFound
from lastcall import home
from lastcall.ops import copying

SOURCE = "embedded"


def move() -> tuple[int, Path]:
    """How many rows were moved, and where the SQLite file is now."""
    if connection.vendor != "postgresql":
        raise Invalid("Set DATABASE_URL to the PostgreSQL database to move to.")
    file = settings.LASTCALL_HOME / home.DATABASE
    aside = file.with_name(f"{file.name}.moved")
    with home.lock(settings.LASTCALL_HOME):
        # Two live copies would each send what is ready, so the old one goes out of reach before the new one exists.
        if file.exists():
            _set_aside(file, aside)
        elif not aside.exists():
            raise NotFound(f"There is no embedded database in {file.parent}.")
        source = connections[SOURCE] = _open(aside)
        records = copying.dump(source)
        try:
            start = next(records)
            assert isinstance(start, copying.Start)
            with copying.loaded(start, records) as count:
                return count, aside
        finally:
            records.close()
            source.close()


def _open(file: Path) -> DatabaseWrapper:
    options = {"ENGINE": "django.db.backends.sqlite3", "NAME": file, "OPTIONS": {"timeout": 1}}
    return DatabaseWrapper(connections.settings[DEFAULT_DB_ALIAS] | options, SOURCE)


def _set_aside(file: Path, aside: Path) -> None:
    if aside.exists():
        raise Conflict(f"Both {file} and {aside.name} exist. Take away the one that you don't want to move.")
    if copying.is_in_use():
        raise Conflict(copying.IN_USE)
    source = _open(file)
    try:
        with source.cursor() as cursor:
            # It folds the log into the file, and SQLite allows that only to the last connection.
            cursor.execute("PRAGMA journal_mode=DELETE")
    except OperationalError as error:
        raise Conflict(f"Stop `lastcall serve` first. The embedded database can't be had alone: {error}.") from None
    finally:
        source.close()
    file.rename(aside)
