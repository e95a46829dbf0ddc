"""Functions that run here, under a permit."""

import asyncio
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest
from pydantic import SecretStr

import lastcall_client as lc
from tests.client.relay import Relay
from tests.unknowns.tools import QUICK

pytestmark = pytest.mark.only("embedded")


@dataclass
class Line:
    price: Decimal
    due: date


def test_it_runs_once_after_approval_and_returns_its_own_object(scene, client, reviewer):
    class Till:
        @client.gate(name=scene.local_tool(), ignore=["ledger"])
        def refund(self, ledger, line: Line, /, note="", **tags):
            ledger.append((line, tags, len(reviewer.asked)))
            return line

    reviewer.approves()
    ledger, line = [], Line(Decimal("10.10"), date(2027, 1, 4))

    assert Till().refund(ledger, line, team="a") is line

    shown = {"price": 10.1, "due": "2027-01-04"}
    assert ledger == [(line, {"team": "a"}, 1)]
    assert [(a["arguments"], a["result"]) for a in scene.actions()] == [
        ({"line": shown, "note": "", "team": "a"}, shown)
    ]


def test_an_edit_arrives_exactly_and_as_the_declared_types(scene, client, reviewer):
    @client.gate(name=scene.local_tool())
    async def refund(line: Line, id: int):
        return line, id

    edit = '{"line": {"price": 0.10000000000000000001, "due": "2027-02-01"}, "id": 9007199254740993}'
    reviewer.approves(arguments=edit)

    assert asyncio.run(refund(Line(Decimal(9), date.min), 1)) == (
        Line(Decimal("0.10000000000000000001"), date(2027, 2, 1)),
        9007199254740993,
    )


def test_an_argument_changed_during_the_wait_runs_as_it_was_shown(scene, client, reviewer):
    remove, paths = client.gate(lambda paths: list(paths), name=scene.local_tool()), ["a"]
    reviewer.answers(lambda action: (paths.append("b"), scene.reviewer.approve(action)))

    assert remove(paths) == ["a"]


def test_an_edit_that_does_not_fit_is_a_failure_without_effect(scene, client, reviewer):
    refund = client.gate(lambda cents: pytest.fail("It ran."), name=scene.local_tool())
    reviewer.approves(arguments={"dollars": 1})

    with pytest.raises(lc.Refused, match="don't fit"):
        refund(100)


def test_an_edit_that_leaves_out_a_positional_argument_does_not_shift_the_next(scene, client, reviewer):
    refund = client.gate(lambda fee=0, cents=1, /: [fee, cents], name=scene.local_tool())
    reviewer.approves(arguments={"cents": 100})

    assert refund(5, 100) == [0, 100]


@pytest.mark.parametrize(
    ("thrown", "raised", "state"),
    [
        (ConnectionError("reset \0 \ud800"), lc.Unknown, "unknown"),
        (lc.NothingHappened("No such order."), lc.Refused, "failed"),
        (KeyboardInterrupt(), KeyboardInterrupt, "unknown"),
    ],
)
def test_an_exception_is_in_doubt_unless_it_says_that_nothing_happened(scene, client, reviewer, thrown, raised, state):
    @client.gate(name=scene.local_tool())
    def refund():
        raise thrown

    reviewer.approves()
    with pytest.raises(raised) as caught:
        refund()

    assert thrown in (caught.value, caught.value.__cause__)
    assert [action["state"] for action in scene.actions()] == [state]


def test_a_result_that_cannot_be_stored_still_records_the_effect(scene, client):
    results = [object(), "\0", "\ud800", float("inf"), "x" * 2_000_000]
    look = client.gate(lambda n: results[n], name=scene.local_tool(undo="read_only"))

    assert [look(n) for n in range(5)] == results
    assert [action["state"] for action in scene.actions()] == ["succeeded"] * 5


def test_a_tool_that_is_safe_to_repeat_runs_again_under_the_same_key(scene, client, reviewer):
    permits = []

    @client.gate(name=scene.local_tool(repeat="safe", retry=QUICK))
    def refund():
        permits.append(lc.current_permit())
        return 1 / (len(permits) - 1)

    reviewer.approves()

    assert refund() == 1
    assert [(permit.attempt, permit.key) for permit in permits] == [(1, permits[0].key), (2, permits[0].key)]


def test_the_same_key_gives_the_stored_result_without_running_again(scene, client, reviewer):
    runs = []

    @client.gate(name=scene.local_tool())
    def refund() -> Decimal:
        runs.append(1)
        return Decimal("10.10")

    reviewer.approves()
    with client.options(key="order-1"):
        assert [repr(refund()) for _ in range(2)] == ["Decimal('10.10')"] * 2
    assert runs == [1]


@pytest.mark.parametrize(("lost", "runs", "state"), [("report", [1], "succeeded"), ("claim", [], "failed")])
def test_a_lost_reply_never_runs_it_twice_or_leaves_it_in_doubt(scene, reviewer, lost, runs, state):
    ran = []
    with Relay(scene.stack) as relay, lc.Client(relay.url, scene.agent.token) as client:
        refund = client.gate(lambda: ran.append(1), name=scene.local_tool())
        relay.lose_a_reply(f"*/{lost}")
        reviewer.approves()
        try:
            refund()
        except lc.Refused as refusal:
            ran += [] if "permit was lost" in str(refusal) else [refusal]

    assert (ran, [action["state"] for action in scene.actions()]) == (runs, [state])


def test_what_would_escape_its_permit_cannot_be_gated(client):
    for function in (lambda *paths: None, lambda: (yield)):
        with pytest.raises(TypeError, match="can't be gated"):
            client.gate(function)


def test_work_that_has_only_been_promised_is_not_reported_as_done(scene, client):
    look = client.gate(lambda: asyncio.sleep(0), name=scene.local_tool(undo="read_only"))

    with pytest.raises(lc.Refused, match="returned a coroutine"):
        look()


def drafts_of(scene):
    code = "[draft.source for draft in Draft.objects.filter(tool__name__startswith=name).order_by('pk')]"
    return scene.stack.evaluate(code, name=scene.name)


def test_a_function_that_the_catalog_lacks_links_to_a_draft_of_its_signature(scene, client, reviewer):
    @client.gate(name=scene.named("refund"))
    def refund(line: Line, note: str = ""):
        """Return the money."""
        return "done"

    with pytest.raises(lc.NotInCatalog, match=f"/catalog/tools/{scene.named('refund')}/"):
        refund(Line(Decimal(1), date.min))

    [draft] = drafts_of(scene)
    assert draft.keys() == {"name", "service", "description", "input_schema"}
    assert (draft["description"], draft["input_schema"]["required"]) == ("Return the money.", ["line"])
    scene.stack.apply({"tools": [draft]})
    reviewer.approves()
    assert (refund(Line(Decimal(1), date.min)), len(reviewer.asked)) == ("done", 1)


def test_a_schema_that_the_server_refuses_is_left_out_of_the_draft(scene, client):
    @client.gate(name=scene.named("sign_in"))
    def sign_in(password: SecretStr): ...

    with pytest.raises(lc.NotInCatalog, match="Publish its draft"):
        sign_in(SecretStr("x"))
    assert ["input_schema" in draft for draft in drafts_of(scene)] == [False]


def test_an_agent_can_only_add_a_bare_draft_under_a_name_that_it_may_call(scene):
    name, published = scene.named("new"), scene.tool()

    def ask(status, caller=scene.agent, **body):
        return caller.call("POST", "/drafts", json={"name": name} | body, expect=status)

    for field in ({"undo": "read_only"}, {"service": scene.name}, {"name": f"{name} x"}):
        ask(422, **field)
    for schema in ({"type": "nonsense"}, {"title": "x" * 70_000}, {"properties": {"to": {"secret": True}}}):
        assert ask(422, input_schema=schema)["field"] == "input_schema"
    ask(403, name="not_ours")
    ask(403, scene.reviewer)
    ask(409, name=published)

    assert [ask(200, description=words)["is_new"] for words in ("First.", "Second.")] == [True, False]
    assert [draft["description"] for draft in drafts_of(scene)] == ["First."]
    for number in range(49):
        ask(200, name=f"{name}{number}")
    assert "50 drafts" in ask(409, name=f"{name}_more")["detail"]
