"""A backup is the database's records as gzipped JSON, one to a line. It never holds the key."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import msgspec
from django.db import DEFAULT_DB_ALIAS, connections

from core.errors import Conflict, Invalid
from lastcall.ops import copying, restoring
from lastcall.ops.copying import Record, Start

LEFT_OUT = {"sessions.Session"}  # its id is the cookie, which would sign in whoever read the backup


def write(path: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    if not copying.is_in_use():  # a job that runs with the wrong settings must not seem to succeed
        raise Conflict("This database is empty, so there is nothing to back up. Check LASTCALL_HOME and DATABASE_URL.")
    if path.exists():
        raise Conflict(f"{path} already exists, and a backup never overwrites.")
    if not path.parent.is_dir():
        raise Invalid(f"There is no folder {path.parent} to write the backup in.")
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".backup-", delete=False) as file:
        try:
            with gzip.GzipFile("", "wb", 3, file) as packed:
                for record in copying.dump(connections[DEFAULT_DB_ALIAS], without=LEFT_OUT):
                    packed.write(msgspec.json.encode(record) + b"\n")
            file.flush()
            os.fsync(file.fileno())
            os.replace(file.name, path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def read(path: Path) -> Iterator[Record]:
    try:
        with gzip.open(path) as lines:
            yield from map(msgspec.json.Decoder(Record).decode, lines)
    except (gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise Invalid(f"{path} is damaged, or isn't a Lastcall backup ({error}). Nothing was restored.") from None


def restore(path: Path, *, watch: timedelta) -> tuple[datetime, restoring.Doubts]:
    """When the backup was taken, and what is in doubt now."""
    records = read(path)
    if not isinstance(start := next(records, None), Start):
        raise Invalid(f"{path} isn't a Lastcall backup. Nothing was restored.")
    with copying.loaded(start, records):  # one transaction, so that no worker ever sees the rows as they were
        return start.taken_at, restoring.restored(watch=watch)
