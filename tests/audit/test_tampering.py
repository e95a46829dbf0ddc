"""What `lastcall audit verify` says after someone has been at the database."""

import io
import re
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, transaction

from core.accounts.models import WORKER
from core.audit import chain, sealing, verifying
from core.audit.models import Event, Seal
from core.audit.trail import record
from core.writes import writing
from tests.harness.trail import unguarded

pytestmark = pytest.mark.django_db
FORGED = "INSERT INTO audit_event SELECT {}, at, actor, actor_name, kind, subject, data FROM audit_event WHERE id = 10"


@pytest.fixture(autouse=True)
def trail():
    """Events 10 to 90 in three seals, with the gaps that rolled-back transactions leave."""
    for ids in ([10, 20, 30], [40, 50, 60], [70, 80, 90]):
        Event.objects.bulk_create(
            Event(pk=pk, actor="user:1", actor_name="Zoë", kind="action.voted", subject=f"act_{pk}", data={"n": pk})
            for pk in ids
        )
        sealing.seal_all()


def tamper(statements):
    with unguarded(), connection.cursor() as cursor:
        for statement in statements.split(";"):
            cursor.execute(statement)


def verify(*options):
    printed = io.StringIO()
    try:
        call_command("audit", "verify", *options, stdout=printed)
    except CommandError as error:
        return False, [*printed.getvalue().splitlines(), str(error)]
    return True, printed.getvalue().splitlines()


def swap(one, other):
    moves = [(one, 999), (other, one), (999, other)]
    return ";".join(f"UPDATE audit_event SET id = {to} WHERE id = {was}" for was, to in moves)


def test_an_untouched_trail_verifies_and_shows_its_head():
    head = f"Head: {Seal.objects.get(number=3).head}"
    assert verify() == (True, ["The audit trail verifies: 9 sealed events intact.", "Sealed through event 90.", head])


@pytest.mark.parametrize(
    ("statements", "first"),
    [
        *(
            (f"UPDATE audit_event SET {change} WHERE id >= 50", "Event 50 was changed.")
            for change in [
                *(f"{column} = 'x'" for column in ("actor", "actor_name", "kind", "subject", "data")),
                "at = '2001-01-01 00:00:00'",
                "data = ' ' || data",
                "actor = 'user:1Z', actor_name = 'oë'",
            ]
        ),
        ("DELETE FROM audit_event WHERE id = 10", "Event 10 was removed."),
        ("DELETE FROM audit_event WHERE id > 70", "Event 80 was removed."),
        ("DELETE FROM audit_event", "Event 10 was removed."),
        (swap(40, 50), "Event 40 was reordered: it now stands as event 50."),
        (swap(20, 80), "Event 20 was reordered: it now stands as event 80."),
        (FORGED.format(35), "Event 35 was inserted"),
        (FORGED.format(-5), "Event -5 was inserted"),
        ("DELETE FROM audit_seal WHERE number = 1", "Events 1 to 60 can't be checked: seal 1 was removed."),
        ("DELETE FROM audit_seal WHERE number = 2", "Events 31 to 90 can't be checked: seal 2 was removed."),
        ("UPDATE audit_seal SET through = 50 WHERE number = 2", "Events 31 to 50 can't be checked: seal 2, or"),
        ("UPDATE audit_seal SET tags = '' WHERE number = 3", "Events 61 to 90 can't be checked: seal 3, or"),
        ("UPDATE audit_seal SET key_id = 'x' WHERE number = 1", "Events 1 to 30 can't be checked: seal 1 names a key"),
    ],
)
def test_the_first_thing_tampered_with_is_named(statements, first):
    tamper(statements)
    verifies, lines = verify()
    assert not verifies
    assert lines[0].startswith(first)


def test_one_problem_does_not_hide_a_later_one():
    tamper("UPDATE audit_seal SET after = 5 WHERE number = 1; DELETE FROM audit_event WHERE id = 80")
    assert verify()[1][1:] == [
        "Event 80 was removed.",
        "The audit trail doesn't verify: 2 problems, 5 sealed events intact.",
    ]


def test_a_seal_remade_without_the_key_is_no_seal():
    tamper("UPDATE audit_event SET actor = 'user:2' WHERE id = 90")
    previous, last = Seal.objects.order_by("number")[1:]
    last.mac = chain.mac(last, previous, "a guess")
    with unguarded():
        last.save()
    assert "seal 3, or the one before it, was changed" in verify()[1][0]


def test_a_tail_cut_off_with_its_seals_shows_only_against_a_head_kept_elsewhere():
    head = re.search(r"Head: (\S+)", verify()[1][-1])[1]
    assert verify("--head", head)[0]

    tamper("DELETE FROM audit_seal WHERE number = 3; DELETE FROM audit_event WHERE id = 80")

    assert verify()[0]
    assert Seal.objects.count() == 3
    verifies, lines = verify("--head", head)
    assert (verifies, "is not in the chain" in lines[0]) == (False, True)
    assert "A head is" in verify("--head", "3")[1][0]


def test_checking_seals_the_newest_events_unless_told_not_to_or_something_is_wrong():
    Event.objects.create(pk=95, actor="cli", kind="user.added", subject="user:1")
    assert "1 newer event had no seal to be checked against." in verify("--read-only")[1]
    assert not verify("--head", f"9:{'0' * 64}")[0]
    assert sealing.newest().through == 90
    assert "Sealed through event 95." in verify()[1]


def test_seals_and_events_are_read_in_pages(monkeypatch):
    monkeypatch.setattr(verifying, "SEALS_A_PAGE", 2)
    monkeypatch.setattr("core.audit.reading.PAGE", 2)
    Event.objects.bulk_create(Event(pk=pk, actor="cli", kind="k", subject="s") for pk in range(100, 125))
    assert sealing.seal_some()
    sealing.seal_all()
    tamper("DELETE FROM audit_event WHERE id = 123")
    report = verifying.verify()
    assert (report.problems(), report.intact) == (["Event 123 was removed."], 33)


@pytest.mark.parametrize("table", ["audit_event", "audit_seal"])
@pytest.mark.parametrize("statement", ["UPDATE {0} SET at = at", "DELETE FROM {0}", "other"])
def test_the_database_itself_refuses_to_change_the_trail(table, statement):
    other = {"sqlite": "INSERT OR REPLACE INTO {0} SELECT * FROM {0}", "postgresql": "TRUNCATE {0}"}[connection.vendor]
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute((other if statement == "other" else statement).format(table))


def test_writing_an_event_is_one_statement_and_an_idle_sealer_only_looks(django_assert_num_queries):
    with django_assert_num_queries(1):
        assert not sealing.seal_some()
    with django_assert_num_queries(3), writing():  # with the savepoint and its release
        record("action.voted", "act_1", actor=WORKER)


def test_the_hashes_are_the_ones_that_stored_trails_were_sealed_with():
    at = datetime(2030, 1, 2, 3, 4, 5, 60, UTC)
    tags = chain.packed(chain.tags([(7, at, "user:1", "Zoë", "action.voted", "act_1", '{"n":1}')], "key"))
    seal = Seal(number=2, at=at, after=3, through=7, key_id="id", tags=tags)
    assert (
        chain.mac(seal, Seal(mac="before"), "key") == "09822706723302aaeb86b87ff3a7dfffb19e0f44eeeabf489e103c278ae6626a"
    )
