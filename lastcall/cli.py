"""The `lastcall` command: Django's own, with Lastcall's settings and a prepared home."""

import atexit
import gc
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError, connection

from lastcall import home, schema
from lastcall.ops import doctor

USAGE = """\
Usage: lastcall COMMAND [--help]

  demo      Try Lastcall with a sample shop and a scripted agent
  serve     Serve the pages and the API
  worker    Run the workers (production mode)
  catalog   Import, test, apply or export the catalog of tools
  agent     Add agents and manage their tokens
  pause     Stop sending for a tool, a service, an agent or everything
  user      Add people and manage their access
  audit     Check or export the audit trail
  keys      Rotate the key that protects secrets and the audit trail
  backup    Write the database to a file
  restore   Load a backup (after using another tool, run `restored`)
  move      Move from embedded mode to PostgreSQL
  purge     Remove old arguments and results
  doctor    Explain what is wrong with the set-up

Django's commands work too: `lastcall help` lists them."""

# These must see the database as it is, or don't use it.
UNPREPARED = {"check", "dbshell", "help", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}
UNPREPARED |= {"backup", "move", "restore"}


def main() -> None:
    # Left alone, the collector spends a third of a short command walking the loaded code, most of it at exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    os.environ["DJANGO_SETTINGS_MODULE"] = "lastcall.settings"
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"], ["--version"], ["doctor", "-h"], ["doctor", "--help"]):
        print(version("lastcall") if arguments == ["--version"] else USAGE)
        return
    if arguments[0] == "doctor":
        sys.exit(doctor.report())
    with ExitStack() as stack:
        if arguments[0] == "demo":
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its home is always removed
            stack.enter_context(suppress(KeyboardInterrupt))
            # The demo must never touch real data, whatever the shell has set.
            for name in ("DATABASE_URL", "REDIS_URL", "LASTCALL_URL"):
                os.environ.pop(name, None)
            os.environ["LASTCALL_HOME"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="lastcall-demo-"))
        try:
            django.setup()
            if arguments[0] not in UNPREPARED and arguments[-1] not in ("-h", "--help"):
                prepare()
        except (ImproperlyConfigured, OperationalError, OSError, ValueError) as error:
            sys.exit(f"Lastcall can't start: {error}\n`lastcall doctor` may say more.")
        execute_from_command_line(["lastcall", *arguments])


def prepare() -> None:
    """Bring the database up to date, one process at a time."""
    with home.lock(home.locate()), connection.cursor() as cursor:
        if connection.vendor == "postgresql":  # other hosts don't share the home
            cursor.execute("SELECT pg_advisory_lock(hashtext('lastcall.migrate'))")
        schema.update()
    connection.close()  # and with it the advisory lock
