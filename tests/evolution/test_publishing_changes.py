import io
import json

import pytest
import yaml
from django.core.management import CommandError, call_command

from approvals.intake import proposals
from catalog import listings
from core.accounts import agents
from core.accounts.models import OPERATOR
from tests.editor.studio import CENTS, tool
from tests.evolution.shapes import rules

CAPPED = tool(input_schema=CENTS, preconditions=rules("args.cents < 100"))


def call(name, *amounts):
    agent = agents.add(f"bot-{amounts[0]}", tools=["*"], by=OPERATOR)
    asked = [(agent, proposals.Proposal(str(cents), name, {"cents": cents})) for cents in amounts]
    return [proposed.action for proposed in proposals.propose(asked)]


def test_apply_refuses_a_breaking_change_until_the_version_is_raised(studio, apply):
    with pytest.raises(CommandError, match=r"breaking change.*args.cents < 100.*raise `version` to 2"):
        apply({"tools": [CAPPED]})

    assert "verdict: breaking, as pay@2" in apply({"tools": [CAPPED | {"version": 2}]})
    assert "verdict: compatible" in apply({"tools": [tool(input_schema=CENTS, version=2)]})
    with pytest.raises(CommandError, match="never goes down"):
        apply({"tools": [tool(input_schema=CENTS)]})


def test_a_dry_run_replays_real_calls_even_when_it_refuses(studio, tmp_path):
    _, middling, large = call("pay", 5, 50, 500)
    finance = {"approval": {"rules": [{"when": "args.cents > 10", "reviewers": "finance"}]}}
    (file := tmp_path / "catalog.yaml").write_text(yaml.safe_dump({"tools": [CAPPED | finance]}))

    with pytest.raises(CommandError, match="breaking"):
        call_command("catalog", "apply", str(file), "--dry-run", stdout=(printed := io.StringIO()))

    said = printed.getvalue()
    assert "Of 3 recent calls, 1 would now be refused and 1 routed differently." in said
    assert f"{large.pk}: was put to 1 reviewer, now refused." in said
    assert f"{middling.pk}: was put to 1 reviewer, now put to 1 reviewer from finance." in said


def test_the_pages_refuse_replay_and_then_show_who_still_pins(studio):
    call("pay", 5, 500)
    studio.draft(CAPPED)

    blocked = studio.ann.open("publish/?tool=pay")
    assert "raise <code>version</code> to 2" in blocked.html
    assert "/catalog/tools/pay/replay/" in blocked.html
    assert "1 would now be refused" in studio.ann.open("tools/pay/replay/").text

    studio.ann.edit({"version": "2"})
    assert "Published 1 tool" in studio.ann.publish().text
    call("pay@1", 6, 7)
    assert "bot-6: 2 calls in 30 days" in studio.ann.open("tools/pay/majors/").text

    assert studio.person("rae", "reviewer").post("tools/pay/", {"do": "retire_major", "major": "1"}).status == 403
    assert "Retired pay@1" in studio.ann.post("tools/pay/", {"do": "retire_major", "major": "1"}).text
    assert listings.with_named_tools(["pay@1"])["pay@1"].is_retired


def test_going_back_keeps_the_major_and_is_compared_like_any_change(studio):
    studio.apply(tool(version=2))

    assert "raise <code>version</code> to 3" in studio.ann.post("tools/pay/versions/1/", {}).html


def test_publishing_says_when_it_retires_an_earlier_major(studio):
    studio.draft(tool(input_schema=CENTS, version=2, hold="1h"))

    assert "Publishing retires pay@1. It is less strict" in studio.ann.open("publish/?tool=pay").text


def test_an_import_that_breaks_callers_needs_the_version_raised(studio, catalog, tmp_path):
    def imported(*required):
        function = {"name": "mail", "input_schema": {"type": "object", "required": list(required)}}
        (file := tmp_path / "tools.json").write_text(json.dumps([function]))
        catalog("import", file, "--service", "own")
        return studio.ann.open("publish/?tool=mail")

    imported("to").send()
    assert "arguments.subject is now held to <code>required</code>. To publish it" in imported("to", "subject").html


def test_a_replay_does_not_confirm_a_guess_at_a_secret(studio, apply):
    schema = {"type": "object", "properties": {"cents": {"type": "integer"}, "pin": {"secret": True}}}
    apply({"tools": [tool(input_schema=schema, version=2)]})
    agent = agents.add("bot", tools=["*"], by=OPERATOR)
    proposals.propose([(agent, proposals.Proposal("k", "pay", {"cents": 1, "pin": "4711"}))])
    studio.draft(tool(input_schema=schema, version=2, preconditions=rules('args.pin != "4711"')))
    assert "Of 1 recent call, none would go differently" in studio.ann.open("tools/pay/replay/").text
