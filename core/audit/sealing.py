"""Chaining new events into seals, in the background. Whoever writes an event takes no lock and waits for nothing."""

from datetime import datetime, timedelta
from itertools import islice

from django.db import connection
from django.db.models import QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from core.audit import chain, reading
from core.audit.models import Event, Horizon, Seal
from core.keys import material, ring
from core.prepared import prepared
from core.sql import lock_names
from core.writes import writing

LOCK = "seals"
GATHER = timedelta(seconds=2)
SEALS_AT_ONCE = 5


def due_at() -> datetime | None:
    """The oldest unsealed event is the due row. A row of its own would be one that every transaction had to write."""
    now = timezone.now()
    # One that is dated in the future, by a wrong clock or a forger, must not keep those behind it unsealed.
    return next((at + GATHER if at < now + GATHER else now for (at,) in _oldest_unsealed()), None)


@prepared
def _oldest_unsealed() -> QuerySet[Event, tuple[datetime]]:
    sealed = Coalesce(Subquery(Seal.objects.order_by("-number").values("through")[:1]), 0)
    return Event.objects.filter(pk__gt=sealed).order_by("pk").values_list("at")[:1]


def newest() -> Seal | None:
    return Seal.objects.order_by("number").last()


def seal_some() -> bool:
    """Seal a bounded number of events. True if more could be sealed straight away."""
    if due_at() is None:
        return False
    with writing():
        lock_names([LOCK])
        key, last, final = ring.current(), newest(), _final_id()
        unsealed = reading.pages(after=last.through if last else 0, through=final)
        pages = list(islice(unsealed, SEALS_AT_ONCE))
        for page in pages:
            last = _append(last, page, key)
    return len(pages) == SEALS_AT_ONCE


def seal_all() -> None:
    while seal_some():
        pass


def seal_under_new_key() -> None:
    """An empty seal, so that the chain so far is vouched for by the new key too. The caller holds `LOCK`."""
    _append(newest(), [], ring.current())


def _append(last: Seal | None, rows: list[reading.Row], key: str) -> Seal:
    number, after = (last.number + 1, last.through) if last else (1, 0)
    seal = Seal(number=number, after=after, through=rows[-1][0] if rows else after, key_id=material.id_of(key))
    seal.tags = chain.packed(chain.tags(rows, key))
    seal.mac = chain.mac(seal, last, key)
    seal.save(force_insert=True)
    return seal


def _final_id() -> int:
    """The highest id at or below which no event can still appear.

    On PostgreSQL ids are handed out before the commit, so a missing one is either rolled back or yet to come. A
    transaction locks the table for writing before it takes an id, and until it ends. So an id that was seen is final
    once the transactions that held that lock just afterwards are gone.
    """
    candidate = reading.newest_id()
    if connection.vendor == "sqlite":  # it has one writer at a time
        return candidate
    horizon, _ = Horizon.objects.get_or_create(pk=1)
    writers = _writers()
    if not writers.intersection(horizon.writers):
        horizon.final = min(horizon.candidate, candidate) if writers else candidate
        horizon.candidate, horizon.writers = candidate, sorted(writers)
        horizon.save()
    return horizon.final


def _writers() -> set[str]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT virtualtransaction FROM pg_locks"
            " WHERE relation = 'audit_event'::regclass AND mode = 'RowExclusiveLock'"
            " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
            " AND pid IS DISTINCT FROM pg_backend_pid()"
        )
        return {transaction for (transaction,) in cursor.fetchall()}
