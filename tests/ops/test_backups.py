"""Backing up, restoring and moving, by the commands that an operator types."""

import gzip

import pytest
from django.db import connection

from approvals.artifacts import uploads
from approvals.models import Artifact
from lastcall.ops import backups, copying
from tests.conftest import installed
from tests.harness import Postgres, Scene, Stack, eventually
from tests.unknowns.tools import probed

EVERYTHING = """
    from django.apps import apps
    tables = [model for model in apps.get_models(include_auto_created=True) if model._meta.managed]
    {model._meta.label: repr(list(model._base_manager.order_by("pk").values_list())) for model in tables}
"""
EXACT = '{"z": 1.10, "a": 12345678901234567890123, "e": 1e16, "text": "Zo\\u00eb \\ud83d\\ude00"}'


def lose_the_database(stack):
    stack.stop()
    if stack.postgres:
        with stack.postgres.connect() as database:
            database.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    for file in stack.home.glob("lastcall.sqlite3*"):
        file.unlink()


def test_an_action_that_ran_after_the_backup_is_not_sent_again(private_scene):
    scene, stack = private_scene, private_scene.stack
    pay, charge = scene.tool("pay"), probed(scene)
    tag = scene.tool("tag", undo="reversible", compensation={"tool": pay})
    scene.outcome(pay, {"n": 0})
    stack.command("pause", "on", "everything")
    ready, pending = scene.approved(pay, {"n": 1}), scene.agent.propose(pay, {"n": 2})
    findable = scene.agent.propose(charge, {"n": 3})
    backup = stack.directory / "backup"
    stack.command("backup", backup)
    assert backup.stat().st_mode & 0o777 == 0o600
    assert (stack.home / "key").read_bytes().strip() not in gzip.decompress(backup.read_bytes())
    assert "in use" in stack.command("restore", backup, check=False).stderr

    stack.command("pause", "off", "everything")
    for action in (ready, scene.reviewer.approve(pending), scene.reviewer.approve(findable)):
        scene.agent.until(action, "succeeded")
    assert scene.outcome(tag, {"n": 4}, key="made-after-the-backup")["state"] == "succeeded"

    lose_the_database(stack)
    # As if an earlier release had made it, so that it must be migrated too.
    earlier = gzip.decompress(backup.read_bytes()).replace(b'["audit","0002_append_only"],', b"")
    assert len(earlier) < len(gzip.decompress(backup.read_bytes()))
    backup.write_bytes(gzip.compress(earlier))
    (cut := stack.directory / "cut").write_bytes(backup.read_bytes()[:-20])
    assert "Nothing was restored" in stack.command("restore", cut, check=False).stderr
    assert "Put 3 unfinished writes in doubt" in stack.cli("restore", backup).stdout
    stack.command("pause", "off", "everything")
    stack.start()

    scene.agent.until(findable, "succeeded")
    assert [scene.agent.get(action)["state"] for action in (ready, pending)] == ["unknown", "unknown"]
    assert scene.agent.propose(tag, {"n": 4}, key="made-after-the-backup")["state"] == "pending"
    assert scene.outcome(pay, {"n": 5})["state"] == "succeeded"
    assert sorted(write.json["n"] for write in scene.destination.writes) == [0, 1, 2, 3, 4, 5]
    stack.command("audit", "verify")
    with pytest.raises(RuntimeError, match="append-only"):
        stack.evaluate("Event.objects.update(kind='')")


def test_a_backup_holds_a_files_exact_bytes_and_nobodys_session(transactional_db, desk, tmp_path):
    content, session = bytes(range(256)), desk.pages.session.session_key
    uploads.upload(desk.agent, content, "application/octet-stream")

    backups.write(backup := tmp_path / "backup")

    assert session.encode() not in gzip.decompress(backup.read_bytes())
    [rows] = [record for record in backups.read(backup) if getattr(record, "model", "") == "approvals.Artifact"]
    Artifact.objects.all().delete()
    with connection.cursor() as cursor:
        copying._insert(Artifact, rows, cursor)
    assert bytes(Artifact.objects.get().content) == content


def test_moving_to_postgresql_loses_nothing_and_leaves_one_live_copy():
    with installed(), Stack("embedded", fsync=False) as stack, Scene(stack) as scene, Postgres(fsync=False) as postgres:
        scene.service(headers={"Authorization": "Bearer stored-secret"})
        pay = scene.tool("pay")
        done, waiting = scene.outcome(pay, EXACT, key="done"), scene.agent.propose(pay, {"n": 1})
        scene.agent.call("POST", "/runs", json={}, headers={"Idempotency-Key": "saga"})
        eventually(lambda: stack.rows("Seal"))
        there = {"DATABASE_URL": postgres.url}
        assert "Stop `lastcall serve` first" in stack.cli("move", env=there, check=False).stderr

        stack.stop()
        before = stack.evaluate(EVERYTHING)
        stack.cli("move", env=there)
        assert [file.name for file in stack.home.glob("*.sqlite3*")] == ["lastcall.sqlite3.moved"]
        stack._control.kill()
        stack.env.update(there)
        assert stack.evaluate("from django.db import connection; connection.vendor") == "postgresql"
        assert stack.evaluate(EVERYTHING) == before

        stack.start()
        assert scene.agent.propose(pay, EXACT, key="done", expect=200) == done
        assert scene.agent.wait(scene.reviewer.approve(waiting))["state"] == "succeeded"
        assert [write.headers["Authorization"] for write in scene.destination.writes] == ["Bearer stored-secret"] * 2
        stack.command("audit", "verify")
