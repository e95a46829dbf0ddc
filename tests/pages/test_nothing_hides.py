"""What an agent wrote is shown as it is, and only ever as text."""

import html
import json
import re

import pytest
from django.utils.html import strip_tags

from approvals.pages.values import Fields
from approvals.states import Branch

MARKUP = "<img src=x>\u202e"


def read(value):
    return html.unescape(strip_tags(Fields().render(value)))


def test_markup_and_direction_changes_are_defused_wherever_they_are_shown(office):
    words = {"arguments": {MARKUP: MARKUP}, "reason": MARKUP, "on_behalf_of": MARKUP, "run": MARKUP}
    unknown, done = office.sent(**words), office.sent(Branch.SUCCESS, {"id": MARKUP}, arguments={"a": MARKUP})
    pending, denied, rejected = office.propose(**words), office.propose(tool=MARKUP), office.propose(**words)
    office.decide(rejected, "reject", note=MARKUP)
    own = [f"/actions/{action.pk}/" for action in (unknown, done, pending, denied, rejected)]

    for url in ["/inbox/", "/actions/", "/desk/", f"/desk/{unknown.tasks.get().pk}/", *own, f"{own[2]}whole/reason/"]:
        text = office.dana.get(url).text
        assert "&lt;img src=x&gt;" in text
        assert "<img src=x" not in text
        assert "\u202e" not in text


@pytest.mark.parametrize("char", "\u200b\u2066\u00a0\u00ad\r\x1b\u2028\u3164\ufe0f\U000e0041")
def test_a_character_that_draws_nothing_is_named(char):
    assert read(f"a{char}b") == f"aU+{ord(char):04X}b"


def test_ordinary_text_in_any_script_is_left_alone():
    assert read("Zoë 東京 שלום 🙂") == "Zoë 東京 שלום 🙂"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("5", 5),
        ("true", True),
        ("null", None),
        ("[]", []),
        ("{}", {}),
        ("5", '"5"'),
        ({"order_id": 1}, {"Order id": 1}),
        ({"to": 1}, {"To": 1}),
    ],
)
def test_different_values_never_read_the_same(one, other):
    assert read(one) != read(other)


def test_space_at_either_end_is_shown_by_quotes():
    assert [read(""), read("a "), read("\na")] == ['""', '"a "', '"\na"']


@pytest.mark.parametrize(
    "huge",
    ["x" * 1_000_000, "\u200bx" * 250_000, "\n" * 400_000, list(range(100_000)), [["y" * 900] * 30] * 30],
    ids=["text", "unseen", "lines", "list", "nested"],
)
def test_a_huge_argument_makes_a_small_page_that_says_so_and_links_to_all_of_it(office, huge):
    arguments = {"huge": huge, "then": "the last field"}
    page = office.dana.get(f"/actions/{office.propose(arguments).pk}/").text

    assert len(page) < 1_000_000
    assert '<span class="text"><bdi>the last field' in page
    whole = office.dana.get(re.search(r'class="cut" href="(.*?)"', page)[1])
    assert json.loads(whole.context["text"]) == arguments


def test_the_exact_request_is_shown_without_its_credentials(office):
    action = office.propose('{"id": 9007199254740993, "rate": 10.10}')
    text = html.unescape(office.dana.get(f"/actions/{action.pk}/").text)
    assert "POST http://127.0.0.1:9/refunds" in text
    assert '{"id":9007199254740993,"rate":10.10}' in text
    assert "never-on-a-page" not in text
