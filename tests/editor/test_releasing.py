"""Publishing drafts, going back, retiring, and the second maintainer at every door."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from catalog.models import Draft, Service, Version
from core.accounts import people
from core.accounts.models import OPERATOR
from core.audit.models import Event
from core.errors import Forbidden
from tests.editor.studio import CENTS, SHOP, tool

READS = {"kind": "answers", "changes": {"undo": "read_only"}, "why": "It is a GET."}
CHARGE = tool("charge", undo="compensable", compensation={"tool": "refund"})


def test_a_draft_is_published_with_a_note_and_history_shows_the_diff(studio):
    studio.ann.edit({"risk": "high"})

    page = studio.ann.publish(note="After <the> incident.")

    assert (studio.spec().risk, Draft.objects.count()) == ("high", 0)
    assert "Version 2: After <the> incident." in page.text
    assert "+risk: high" in studio.bob.open("tools/pay/versions/2/").text
    assert "-risk: high" in studio.bob.open("tools/pay/versions/1/?against=2").text


def test_only_what_was_shown_is_published(studio):
    studio.ann.edit({"timeout": "5s"})
    shown = studio.ann.open("publish/?tool=pay")
    studio.bob.edit({"repeat": "safe"})

    again = shown.send(note="Quicker.")

    assert (again.status, again.fields["note"], Version.objects.count()) == (409, "Quicker.", 1)
    assert "This loosens safety" in again.text


def test_loosening_needs_a_reason(studio):
    studio.ann.edit({"repeat": "safe"})

    assert (studio.ann.publish(note=" ").status, studio.spec().repeat) == (422, "unsafe")


def test_going_back_publishes_the_old_words_as_a_new_version(studio):
    studio.apply(studio.source() | {"risk": "high"})

    review = studio.ann.open("tools/pay/versions/1/").send()
    assert "no longer high" in review.text
    assert studio.bob.open("tools/pay/versions/1/").send().status == 409
    review.send(note="It was fine.")

    first, _, third = Version.objects.order_by("number")
    assert third.source == first.source


def test_a_tool_is_retired_only_when_nothing_relies_on_it_and_can_come_back(studio):
    studio.apply(CHARGE, tool("refund"))

    assert "rely on it: charge" in studio.ann.open("tools/refund/").send(do="retire").text
    for name in ("charge", "refund"):
        studio.ann.open(f"tools/{name}/").send(do="retire")
    assert studio.live() == {"pay"}

    studio.ann.open("tools/refund/versions/1/").send().send(note="Needed again.")
    assert studio.live() == {"pay", "refund"}


def test_a_stale_page_cannot_discard_a_colleagues_work(studio):
    studio.ann.edit({"risk": "high"})
    stale = studio.ann.open("tools/pay/")
    studio.bob.edit({"timeout": "5s"})

    assert stale.send(do="discard").status == 409
    studio.ann.open("tools/pay/").send(do="discard")
    assert not Draft.objects.exists()


def test_a_draft_brings_the_unpublished_tools_that_it_relies_on(studio):
    studio.draft(CHARGE, tool("refund"), tool("other"))

    studio.ann.publish("tool=charge")

    assert studio.live() == {"pay", "charge", "refund"}


def test_publishing_in_bulk_leaves_behind_what_cannot_work_and_says_why(studio):
    studio.apply(tool(before={"tool": "look"}), tool("look", undo="read_only"))
    studio.draft(CHARGE, tool("refund", timeout="soon"), tool("fine"), tool("look"))

    review = studio.ann.open("publish/")
    review.send()

    assert studio.live() == {"pay", "look", "fine"}
    assert set(Draft.objects.values_list("tool__name", flat=True)) == {"charge", "refund", "look"}
    for said in ("3 can't be published", "with its unit", "no published tool named refund", "This would break pay"):
        assert said in review.text


def test_suggestions_count_only_once_confirmed_and_only_as_they_were_shown(studio):
    studio.draft(tool("a"), tool("b"), tool("c"), suggestions=[READS])
    page = studio.ann.open("suggestions/")
    a, b, _ = re.findall(r'name="suggestion" value="(.*?)"', page.html)
    Draft.objects.filter(tool__name="b").update(suggestions=[READS | {"changes": {"repeat": "safe"}}])

    assert "1 had changed" in page.send(suggestion=[a, b], do="confirm").text
    studio.ann.publish("")

    assert [studio.spec(name).undo for name in "abc"] == ["read_only", "irreversible", "irreversible"]


@pytest.mark.parametrize(
    ("query", "names"),
    [("q=MONEY+back", ["refund"]), ("status=published", ["pay"]), ("status=suggested", ["refund"]), ("q=%25", [])],
)
def test_the_list_is_searched_and_filtered(studio, query, names):
    studio.draft(tool("refund", description="Give the money back."), suggestions=[READS])

    assert re.findall(r'<p class="title">(.*?)<', studio.bob.open(f"?{query}").html) == names


def test_pages_and_bulk_work_make_no_more_queries_for_more_tools(studio):
    def queries(count):
        studio.draft(*(tool(f"t{count}_{n}") for n in range(count)), suggestions=[READS])
        with CaptureQueriesContext(connection) as made:
            studio.ann.open(), studio.ann.open("services/")
            page = studio.ann.open("suggestions/")
            page.send(suggestion=re.findall(r'name="suggestion" value="(.*?)"', page.html), do="confirm")
            studio.ann.publish("")
        return len(made)

    assert queries(2) == queries(40)
    assert len(studio.live()) == 43


def by_the_editor(studio):
    studio.ann.edit({"risk": "low"})
    return "publish/?tool=pay"


def in_bulk(studio):
    studio.draft(tool(input_schema=CENTS), tool("harmless"))
    return "publish/"


def by_going_back(studio):
    studio.ann.open("tools/pay/versions/1/").send()
    return "publish/?tool=pay"


def as_a_looser_copy(studio):
    studio.draft(tool(undo="read_only") | {"name": "copy"})
    return "publish/?tool=copy"


def through_the_services_defaults(studio):
    studio.ann.open("services/shop/edit/").send({"defaults.outcomes.retry_when": "status == 500"})
    return "services/shop/change/"


def by_moving_the_service(studio):
    studio.ann.open("services/shop/edit/").send(url="http://127.0.0.1:10")
    return "services/shop/change/"


@pytest.mark.parametrize(
    "door",
    [by_the_editor, in_bulk, by_going_back, as_a_looser_copy, through_the_services_defaults, by_moving_the_service],
)
def test_one_maintainer_cannot_loosen_alone_when_an_admin_requires_two(studio, door):
    def catalog():
        return Version.objects.count(), Service.objects.get().source

    studio.apply(tool(input_schema=CENTS, risk="high"))
    studio.require_two()
    before, address = catalog(), door(studio)

    for _ in range(2):
        assert "asked for a second maintainer" in studio.ann.open(address).send(note="Please.").text
    assert catalog() == before

    studio.bob.open(address).send()
    assert catalog() != before
    signed = Event.objects.filter(kind__in=["tool.published", "service.changed"], actor=studio.bob.user.ref)
    assert studio.ann.user.ref in [event.data.get("asked_by") for event in signed]


def test_the_audit_page_names_what_was_published(studio):
    studio.apply(tool("refund"))
    page = studio.ann.client.get("/audit/")
    assert {("service.added", "shop"), ("tool.published", "refund")} <= {
        (event.kind, about) for event, about, _ in page.context["rows"]
    }


@pytest.mark.parametrize(
    "meanwhile",
    [
        pytest.param(lambda studio: studio.bob.edit({"undo": "read_only"}), id="the draft changes"),
        pytest.param(lambda studio: people.deactivate(studio.carl.user, by=OPERATOR), id="the first leaves"),
    ],
)
def test_a_request_for_a_second_lapses_when(studio, meanwhile):
    studio.require_two()
    studio.carl = studio.person("carl")
    studio.carl.edit({"repeat": "safe"})
    studio.carl.publish()

    meanwhile(studio)
    studio.bob.publish()

    assert Version.objects.count() == 1


def test_with_two_required_a_file_can_tighten_and_cannot_loosen(studio):
    assert studio.bob.post("policy/", {"second_maintainer": "on"}).status == 403
    studio.ann.post("policy/", {"second_maintainer": "on"})

    studio.apply(tool(input_schema=CENTS, risk="high"), tool("new"))
    with pytest.raises(Forbidden, match="tool pay: Its risk is no longer high"):
        studio.apply(tool(input_schema=CENTS))
    with pytest.raises(Forbidden, match="service shop: Calls or credentials go to another address"):
        studio.apply(services=[SHOP | {"url": "http://127.0.0.1:10"}])

    assert studio.spec().risk == "high"
