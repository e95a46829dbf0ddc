"""What `lastcall doctor` looks at once the settings have loaded. It calls no destination."""

import shutil
import stat
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from approvals import pauses
from approvals.models import Task
from catalog import credentials
from catalog.models import Service
from core.accounts import people
from core.accounts.models import User
from core.keys import ring
from core.keys.models import Key
from core.wording import counted, span
from lastcall import home
from lastcall.ops import health
from lastcall.ops.copying import WITHOUT_TABLES
from lastcall.ops.doctor import Finding

LITTLE_DISK = 500 * 1024 * 1024
MOST_SKEW = timedelta(seconds=2)
MOST_LAG = timedelta(minutes=1)


def of_the_host() -> Iterator[Finding]:
    for path in filter(None, [settings.LASTCALL_KEY_FILE, settings.LASTCALL_HOME / home.DATABASE]):
        if path.exists() and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            yield Finding("problem", f"Other users can open {path}. Run `chmod 600` on it.")
    if (free := shutil.disk_usage(settings.LASTCALL_HOME).free) < LITTLE_DISK:
        yield Finding("warning", f"The home's disk has only {free // 2**20} MB free.")
    if not settings.REDIS_URL:
        return
    if not settings.SESSION_COOKIE_SECURE:
        yield Finding("warning", "LASTCALL_URL isn't an https address, so cookies and tokens may travel in the clear.")
    if settings.LASTCALL_KEY_FILE:
        yield Finding("warning", "LASTCALL_KEY isn't set, so every server and worker must share this home's key file.")
    yield _redis()


def _redis() -> Finding:
    from redis import Redis, RedisError  # embedded mode never loads it

    try:
        with Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2) as client:
            client.ping()
    except (RedisError, ValueError) as error:
        return Finding("problem", f"Redis can't be reached, so work is found only by polling. Check REDIS_URL. {error}")
    return Finding("ok", "Redis answers.")


def of_the_schema() -> Finding:
    executor = MigrationExecutor(connection)
    graph, applied = executor.loader.graph, executor.loader.applied_migrations
    if later := [name for app, name in applied if (app, name) not in graph.nodes and app not in WITHOUT_TABLES]:
        return Finding("problem", f"A later release has used this database (it has {later[0]}). Upgrade.")
    if executor.migration_plan(graph.leaf_nodes()):
        advice = "Run `lastcall migrate`, then ask again."
        return Finding("warning", f"The database is new or behind this release. {advice}")
    return Finding("ok", f"The {connection.display_name} database answers, and is up to date.")


def of_the_data() -> Iterator[Finding]:
    yield from of_the_key()
    yield from _of_the_work()
    for service in Service.objects.order_by("name"):
        try:
            for part in {place[0] for place, _ in credentials.places(service.spec)}:
                credentials.reveal(service, part)
        except credentials.Unavailable as missing:
            yield Finding("problem", f"The service {service.name} lacks a credential here. {missing}")
    if not people.has_admin():
        yield Finding("warning", "There is no admin. Run `lastcall user add NAME --role admin`.")
    if not User.objects.reviewers().exists():
        yield Finding("warning", "There is no reviewer, so nothing that needs a person can be approved.")
    if paused := len(pauses.in_force()):
        yield Finding("warning", f"Sending is held by {counted(paused, 'pause')}. See `lastcall pause list`.")
    if overdue := Task.objects.filter(closed_at=None, deadline__lt=timezone.now()).count():
        yield Finding("warning", f"The desk has {counted(overdue, 'overdue task')}.")


def of_the_key() -> Iterator[Finding]:
    if Key.objects.exists():
        try:
            ring.current()
        except ring.MissingKey as missing:
            yield Finding("problem", missing.message)


def _of_the_work() -> Iterator[Finding]:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            before = timezone.now()
            cursor.execute("SELECT clock_timestamp()")
            theirs = cursor.fetchone()[0]
        if (skew := max(before - theirs, theirs - timezone.now())) > MOST_SKEW:
            yield Finding("problem", f"This clock is {span(skew)} from the database's. Leases need clocks that agree.")
    if not health.workers():
        yield Finding("problem", "No worker is alive, so nothing is being sent. Start `lastcall worker`.")
    elif (lag := health.lag()) > MOST_LAG:
        cause = "Workers are behind" if settings.REDIS_URL else "`lastcall serve` isn't running, or is behind"
        yield Finding("warning", f"Some work has been due for {span(lag)}. {cause}, or a service is at its limit.")
