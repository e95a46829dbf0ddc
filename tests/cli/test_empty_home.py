"""The command line, start-up and all, on a home that doesn't exist yet."""

import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest


def test_two_first_commands_at_once_prepare_one_private_home(lastcall, tmp_path):
    with ThreadPoolExecutor() as pool:
        agent = pool.submit(lastcall, "agent", "add", "bot", "--tools", "*")
        user = pool.submit(lastcall, "user", "add", "ada", "--role", "admin")

    for done, start in ((agent.result(), "lc_agent_"), (user.result(), "http://127.0.0.1:8000/")):
        assert (done.returncode, done.stderr) == (0, "")
        [printed] = done.stdout.split()
        assert printed.startswith(start)
    modes = [stat.S_IMODE((tmp_path / "home" / name).stat().st_mode) for name in (".", "key", "lastcall.sqlite3")]
    assert modes == [0o700, 0o600, 0o600]


def described(home):
    """Each table, index and trigger, whatever the order of its columns, and how many rows each table has."""
    with closing(sqlite3.connect(home / "lastcall.sqlite3")) as database:
        made = database.execute("SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
        return {
            name: (sorted(sql.removesuffix(")").partition("(")[2].split(", ")), *rows.fetchone())
            if kind == "table" and (rows := database.execute(f"SELECT count(*) FROM {name}"))
            else sql
            for kind, name, sql in made
            if name != "sqlite_sequence"
        }


def test_a_new_home_is_what_the_migrations_would_have_made(lastcall, tmp_path):
    assert lastcall("catalog", "export").returncode == 0
    assert lastcall("migrate", LASTCALL_HOME=str(tmp_path / "migrated")).returncode == 0

    assert "audit_event_delete" in described(tmp_path / "home")
    assert described(tmp_path / "home") == described(tmp_path / "migrated")


def test_a_catalog_goes_in_and_out_as_utf8_whatever_the_locale(lastcall):
    text = "{services: [{name: desk, kind: manual}], tools: [{name: call, service: desk, description: Ring Zoë}]}"

    assert lastcall("catalog", "apply", "-", input=text, PYTHONIOENCODING="ascii").returncode == 0

    assert "description: Ring Zoë" in lastcall("catalog", "export", PYTHONIOENCODING="ascii").stdout


@pytest.mark.parametrize(("name", "value"), [("DATABASE_URL", "mysql:"), ("LASTCALL_URL", "lastcall")])
def test_a_bad_setting_is_named_without_a_traceback(lastcall, name, value):
    done = lastcall("catalog", "export", **{name: value})

    assert done.returncode == 1
    assert done.stderr.startswith(f"Lastcall can't start: {name}")
