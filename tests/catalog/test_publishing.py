"""Applying and exporting the catalog."""

from pathlib import Path

import pytest
from django.core.management import CommandError

from catalog import documents, listings
from catalog.changes import publishing
from catalog.models import Service, Tool, Version
from core.accounts.models import OPERATOR
from core.audit.models import Event
from core.errors import Conflict

pytestmark = pytest.mark.django_db

EXAMPLE = Path(__file__).with_name("example.yaml").read_text(encoding="utf-8")
SHOP = {"name": "shop", "url": "http://127.0.0.1:9000"}
PAY = {"name": "pay", "service": "shop", "request": {"method": "POST", "path": "/pay"}}
UNCHANGED = "Nothing to change.\n"


def with_tool(**fields):
    return {"services": [SHOP], "tools": [PAY | fields]}


def spec(name):
    return listings.current([name])[name].spec


def test_a_catalog_that_answers_every_question_applies_and_its_export_changes_nothing(apply, catalog):
    assert "tool charge_card: version 1" in apply(EXAMPLE)

    assert apply(EXAMPLE) == UNCHANGED
    assert apply(catalog("export")) == UNCHANGED
    assert Version.objects.count() == 4
    assert spec("charge_card").approval.rules[0].quorum == 2


def test_awkward_values_survive_an_export(apply, catalog):
    texts = ["no", "1e3", "007", "2020-01-01", "", " a\n b \n", "a\x85b\u2028", "é: #x", "null"]
    fixed = {"texts": texts, "<<": [1e16, 0.1, 2**64 + 1, None, True]}
    apply(documents.dump(with_tool(fixed=fixed)))

    assert apply(catalog("export")) == UNCHANGED
    assert spec("pay").fixed == fixed


def test_a_tool_that_says_nothing_is_irreversible_and_unsafe_to_repeat(apply):
    apply(with_tool())

    assert (spec("pay").undo, spec("pay").repeat, spec("pay").reconcile.probe) == ("irreversible", "unsafe", None)


def test_a_dry_run_shows_the_diff_and_writes_nothing(apply):
    apply(with_tool(risk="low"))
    events = Event.objects.count()

    shown = apply(with_tool(risk="high"), "--dry-run").splitlines()

    assert {"tool pay: version 2", "-risk: low", "+risk: high"} <= set(shown)
    assert (Version.objects.count(), Event.objects.count()) == (1, events)


@pytest.mark.parametrize(("old", "new"), [("a", "b"), (0, False)])
def test_a_change_is_a_new_version_and_the_old_one_stays_as_it_was(apply, old, new):
    apply(with_tool(fixed={"x": old}))
    apply(with_tool(fixed={"x": new}), "--note", "Why not.")

    first, second = Version.objects.order_by("number")
    assert (repr(first.spec.fixed["x"]), repr(second.spec.fixed["x"]), second.note) == (
        repr(old),
        repr(new),
        "Why not.",
    )
    with pytest.raises(TypeError, match="can't be changed"):
        first.save()


def test_a_change_of_defaults_publishes_the_services_tools_anew(apply):
    apply(with_tool(retry={"max_attempts": 2}))

    apply({"services": [SHOP | {"defaults": {"encoding": "form", "retry": {"max_attempts": 9, "max_delay": "9s"}}}]})

    assert [version.spec.encoding for version in Version.objects.order_by("number")] == ["json", "form"]
    assert (spec("pay").retry.max_attempts, spec("pay").retry.max_delay.seconds) == (2, 9)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"precondition": []}, "Did you mean preconditions"),
        ({"approval": {"rules": [{"qourum": 2}]}}, r"approval.rules\[0\]: .*Did you mean quorum"),
        ({"service": "shopp"}, "Did you mean shop"),
        ({"name": "fine"}, "Another tool in the file has this name"),
        ({"undo": "maybe"}, "undo: .*irreversible"),
        ({"request": None}, "needs a request"),
        ({"request": {"method": "POST", "path": "/a/../b"}}, "request.path"),
        ({"timeout": 10}, "timeout: .*with its unit"),
        ({"timeout": "16m"}, "at most 15m"),
        ({"undo": "compensable"}, "must name the tool that compensates"),
        ({"undo": "reversible", "compensation": {"tool": "fime"}}, "Did you mean fine"),
        ({"compensation": {"tool": "fine"}}, "An irreversible tool has none"),
        ({"repeat": "with_key"}, "needs a key"),
        ({"repeat": "with_key", "key": {"header": "K"}}, "key.kept_for"),
        ({"before": {"tool": "fine"}}, "must be read_only"),
        ({"undo": "read_only", "repeat": "unsafe"}, "always safe"),
        ({"preconditions": [{"rule": "args.cents >"}]}, r"preconditions\[0\].rule"),
        ({"preconditions": [{"rule": "result.ok"}]}, "The variables here are args"),
        ({"preconditions": [{"rule": "1 + 1"}]}, "must give a bool"),
        ({"input_schema": {"type": "text"}}, "input_schema: The schema is wrong at type"),
        ({"input_schema": {"$ref": "urn:elsewhere"}}, "Retrieval is disabled"),
        ({"description": "a\0"}, "description holds a NUL"),
    ],
)
def test_one_unsound_tool_is_named_and_nothing_is_published(apply, fields, said):
    with pytest.raises(CommandError, match=said):
        apply({"services": [SHOP], "tools": [PAY | {"name": "fine"}, PAY | fields]})

    assert not any(model.objects.exists() for model in (Service, Tool, Version, Event))


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"url": "shop"}, "starts with http"),
        ({"url": "http://my shop"}, "starts with http"),
        ({"url": "http://me:secret@127.0.0.1"}, "Credentials go in `headers`"),
        ({"headers": {"X": {"env": "DATABASE_URL"}}}, "LASTCALL_SECRET_"),
        ({"headers": {"X": "a\r\nY: b"}}, "headers.X"),
        ({"headers": {"X": 2}}, "put it in quotes"),
        ({"headers": {"X": "a", "x": "b"}}, "given twice"),
    ],
)
def test_an_unsound_service_is_refused(apply, fields, said):
    with pytest.raises(CommandError, match=said):
        apply({"services": [SHOP | fields]})


def test_a_change_that_would_break_a_tool_outside_the_file_is_refused(apply):
    apply(EXAMPLE)

    with pytest.raises(CommandError, match=r"tool charge_card: before\.tool: get_order writes"):
        apply({"tools": [PAY | {"name": "get_order"}]})


def test_a_plan_made_before_someone_elses_change_is_not_published(apply):
    plan = publishing.plan(with_tool(risk="low"))
    apply(with_tool(risk="high"))

    with pytest.raises(Conflict):
        publishing.publish(plan, by=OPERATOR)
    assert spec("pay").risk == "high"
