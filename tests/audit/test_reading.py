"""The exports, and the admin's page."""

import csv
import io
import json
import re
from datetime import UTC, datetime

import pytest
from asgiref.sync import async_to_sync
from django.core.management import CommandError, call_command

from core.accounts import people
from core.accounts.models import OPERATOR
from core.audit import paging, reading, sealing
from core.audit.models import Event

pytestmark = pytest.mark.django_db
AWKWARD = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "007", "1e5", "'quoted", "\N{FULLWIDTH EQUALS SIGN}1"]


def add(name="dana", kind="action.voted", subject="act_1", day=1, **data):
    at = datetime(2020, 1, day, 23, 59, 59, 5, UTC)
    return Event.objects.create(at=at, actor="user:0", actor_name=name, kind=kind, subject=subject, data=data).pk


def export(*options):
    printed = io.StringIO(newline="")
    call_command("audit", "export", *options, stdout=printed)
    return printed.getvalue()


@pytest.fixture
def admin(client):
    client.force_login(people.add("ada", roles=["admin"], by=OPERATOR))
    return client


def test_json_lines_hold_each_event_exactly():
    pk = add('Zoë\n"=1"', big=2**70)
    assert [json.loads(line) for line in export().splitlines()] == [
        {"id": pk, "at": "2020-01-01T23:59:59.000005Z", "actor": "user:0", "actor_name": 'Zoë\n"=1"'}
        | {"kind": "action.voted", "subject": "act_1", "data": {"big": 2**70}}
    ]


def test_in_csv_text_stays_text():
    for name in [*AWKWARD, 'Zoë, "Z"\nSmith']:
        add(name, note="=1")
    text = export("--format", "csv")
    rows = list(csv.DictReader(io.StringIO(text.encode().decode("utf-8-sig"), newline="")))
    assert [row["actor_name"] for row in rows] == [*(f"'{name}" for name in AWKWARD), 'Zoë, "Z"\nSmith']
    assert (rows[0]["id"].isdecimal(), json.loads(rows[0]["data"])) == (True, {"note": "=1"})


def test_filters_narrow_an_export_and_a_bad_one_is_named():
    lee = people.add("lee", roles=["reviewer"], by=OPERATOR)
    one, two, three = add(), add("sam", day=2), add(kind="user.changed", subject=lee.ref, day=3)

    def ids(line):
        return [json.loads(event)["id"] for event in export("--until=2020-02-01", *line.split()).splitlines()]

    assert [ids("--actor Dana"), ids("--kind action."), ids("--subject lee")] == [[one, three], [one, two], [three]]
    assert [ids("--since 2020-01-02 --until 2020-01-02"), ids("--kind %")] == [[two], []]
    with pytest.raises(CommandError, match="since can't be used"):
        ids("--since 1/2/2020")


def test_a_download_is_sent_a_page_at_a_time_and_is_itself_recorded(admin, monkeypatch):
    monkeypatch.setattr(reading, "PAGE", 2)
    ids = [add() for _ in range(5)]
    response = admin.get("/audit/export/?kind=action")

    async def pieces():
        return [[json.loads(line)["id"] for line in piece.splitlines()] async for piece in response.streaming_content]

    assert async_to_sync(pieces)() == [[], ids[:2], ids[2:4], ids[4:]]
    assert Event.objects.get(kind="audit.exported").actor_name == "ada"


def test_the_page_walks_back_through_everything_with_a_fixed_number_of_queries(admin, django_assert_max_num_queries):
    ids = [add("<b>dana", subject=f"user:{number}") for number in range(70)]
    sealing.seal_all()
    with django_assert_max_num_queries(15):
        first = admin.get("/audit/?kind=action").text
    second = admin.get("/audit/" + re.search(r'rel="next" href="(.*?)"', first)[1].replace("&amp;", "&")).text

    assert re.findall(r"<span>#(\d+)", first + second) == [str(pk) for pk in reversed(ids)]
    assert ("<b>" in first, sealing.newest().head in first, "Sealing is behind" in first) == (False, True, False)


def test_a_search_that_stops_short_goes_on_from_there_and_misses_nothing(admin, monkeypatch):
    monkeypatch.setattr("core.audit.paging.REACH", 3)
    ids = [add(name) for name in ["dana"] * 5 + ["other"] * 3]
    pages = [admin.get("/audit/?actor=dana")]
    while before := pages[-1].context["found"].before:
        pages.append(admin.get(f"/audit/?actor=dana&before={before}"))

    assert "No match so far" in pages[0].text
    assert [event.pk for page in pages for event in page.context["found"].events] == ids[4::-1]


@pytest.mark.parametrize("day", [1, 2, 9, 20])
def test_a_day_long_past_is_found_without_walking_back_to_it(monkeypatch, django_assert_max_num_queries, day):
    monkeypatch.setattr(paging, "REACH", 90)
    monkeypatch.setattr(paging, "MARGIN", 10)
    days = [one for one in range(1, 21) for _ in range(30)]
    for midnight in range(30, len(days), 30):  # a slow transaction writes the day before, five events late
        days.insert(midnight + 4, days.pop(midnight - 1))
    events = Event.objects.bulk_create(
        Event(pk=1 + n + n // 7, at=datetime(2020, 1, one, tzinfo=UTC)) for n, one in enumerate(days)
    )[::-1]
    date = f"2020-01-{day:02}"

    with django_assert_max_num_queries(7):
        of_the_day = paging.find(paging.PageFilters({"since": date, "until": date}))
    assert of_the_day == ([event for event in events if event.at.day == day], None, None)
    up_to_it = paging.find(paging.PageFilters({"until": date}))
    assert up_to_it.events == [event for event in events if event.at.day <= day][: paging.PAGE_SIZE]


def test_the_page_says_when_sealing_is_behind(admin):
    sealing.seal_all()
    add()
    assert "Sealing is behind" in admin.get("/audit/").text


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("?actor=%00", 422),
        ("?before=x", 422),
        (f"?before={10**30}", 200),
        ("?until=9999-12-31", 200),
        ("export/?format=x", 422),
    ],
)
def test_an_odd_address_is_never_a_crash(admin, query, status):
    assert admin.get(f"/audit/{query}").status_code == status
