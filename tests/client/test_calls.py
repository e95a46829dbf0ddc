"""Calling a tool that Lastcall sends."""

import asyncio
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

import lastcall_client as lc
from tests.client.relay import Relay
from tests.harness import drop, eventually, reply
from tests.harness.stack import CHECKOUT

pytestmark = pytest.mark.only("embedded")


@pytest.fixture(params=["sync", "async"])
def call(request, client):
    async def acall(*args, **options):
        async with client:
            return await client.acall(*args, **options)

    return client.call if request.param == "sync" else lambda *args, **options: asyncio.run(acall(*args, **options))


def test_numbers_keep_their_digits_both_ways(scene, call, reviewer):
    scene.destination.always(reply(200, b'{"id": 9007199254740993, "total": 0.10000000000000000001}'))
    tool = scene.tool()
    reviewer.approves()

    result = call(tool, {"id": 9007199254740993, "amount": Decimal("10.10")}, reason="Asked for.").result

    assert [effect.body for effect in scene.destination.effects] == [b'{"id":9007199254740993,"amount":10.10}']
    assert (result["id"], Decimal(str(result["total"]))) == (9007199254740993, Decimal("0.10000000000000000001"))


def test_a_rejection_carries_the_note(scene, call, reviewer):
    tool = scene.tool()
    reviewer.rejects("wrong customer", may_resubmit=True)

    with pytest.raises(lc.Rejected, match="wrong customer") as raised:
        call(tool)

    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.note, error.may_resubmit, scene.destination.ledger) == ("wrong customer", True, [])


@pytest.mark.parametrize(
    ("fields", "answer", "error"),
    [
        ({}, reply(402), lc.Refused),
        ({}, drop(applied=True), lc.Unknown),
        ({"postconditions": [{"rule": "result.ok == false"}]}, reply(), lc.Incomplete),
    ],
)
def test_each_end_has_its_own_error_and_nothing_is_sent_twice(scene, client, reviewer, fields, answer, error):
    scene.destination.always(answer)
    tool = scene.tool(**fields)
    reviewer.approves()

    with pytest.raises(error):
        client.call(tool)

    assert len(scene.destination.writes) == 1


def test_what_is_never_sent_says_why(scene, client):
    tool = scene.tool(preconditions=[{"rule": "args.cents > 0", "message": "It must be positive."}])

    for error, words, name, arguments, options in [
        (lc.Refused, "must be positive", tool, {"cents": 0}, {}),
        (lc.Refused, "not allowed", "not_ours", {}, {}),
        (lc.Expired, "expired", tool, {"cents": 1}, {"expires_in": 0.05}),
        (lc.ApiError, "NUL", tool, {"cents": "\0"}, {}),
        (lc.ApiError, "1 MB", tool, {"cents": "x" * 5_000_000}, {}),
        (ValueError, "nan", tool, {"cents": float("nan")}, {}),
        (ValueError, "ASCII", tool, {"cents": 1}, {"key": "clé"}),
        (TypeError, "no option named cents", tool, {}, {"cents": 1}),
        (lc.LastcallError, "client.gate", scene.local_tool(undo="read_only"), {}, {}),
    ]:
        with pytest.raises(error, match=words):
            client.call(name, arguments, **options)
    assert scene.destination.ledger == []


def test_a_lost_reply_that_a_probe_finds_is_a_success(scene, client, reviewer):
    found = {"probe": {"tool": scene.lookup_tool(), "arguments": "{}"}, "applied_when": "size(probe.items) == 1"}
    tool = scene.tool(reconcile=found)
    scene.destination.script(drop(applied=True))
    reviewer.approves()

    assert client.call(tool).effect == "applied"


def test_a_wait_that_runs_out_leaves_the_action_for_its_key_to_find(scene, client):
    tool = scene.tool()
    with pytest.raises(lc.Pending) as raised:
        client.call(tool, key="k", wait=0.05)
    scene.reviewer.approve(raised.value.action.id)

    assert client.call(tool, key="k").id == raised.value.action.id
    with pytest.raises(lc.ApiError, match="different request"):
        client.call(tool, {"cents": 1}, key="k")


def test_lost_replies_and_bad_gateways_make_one_action(scene, reviewer):
    tool = scene.tool()
    reviewer.approves()
    with Relay(scene.stack) as relay, lc.Client(relay.url, scene.agent.token) as client:
        relay.lose_a_reply("*/actions")
        relay.script(reply(502, "<html>"))

        client.call(tool)

    assert (len(relay.writes), len(scene.actions()), len(scene.destination.writes)) == (3, 1, 1)


def test_a_call_rides_out_a_restart(breakable_scene):
    scene = breakable_scene
    with lc.Client(scene.stack.url, scene.agent.token) as client, ThreadPoolExecutor() as pool:
        calling = pool.submit(client.call, scene.tool(), expires_in=120)
        [action] = scene.pending()
        scene.stack.kill()
        scene.stack.start()
        scene.reviewer.approve(action)

        assert calling.result().id == action["id"]
    assert len(scene.destination.writes) == 1


def test_an_outage_that_lasts_gives_the_key_to_come_back_with(destination):
    destination.go_down()
    with pytest.raises(lc.Unreachable, match=destination.url) as raised:
        lc.Client(destination.url, "token", retry_for=0.1).call("pay")
    assert raised.value.key


def test_a_cancelled_call_is_withdrawn(scene, client):
    async def cancel():
        async with client:
            task = asyncio.create_task(client.acall(scene.tool()))
            await asyncio.to_thread(scene.pending)
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled()

    asyncio.run(cancel())

    eventually(lambda: [action["state"] for action in scene.actions()] == ["cancelled"])


def test_one_client_serves_one_event_loop_after_another(scene, client):
    tool = scene.tool("look", undo="read_only")
    assert [asyncio.run(client.acall(tool)).state for _ in range(2)] == ["succeeded"] * 2
    assert [found.name for found in asyncio.run(client.atools())] == [tool]


def test_wrong_settings_are_named(stack, destination, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", destination.url)
    for words, url, token in [
        ("LASTCALL_URL", None, "t"),
        ("LASTCALL_URL", "localhost:8000", "t"),
        ("LASTCALL_TOKEN", stack.url, None),
        ("valid token", f"{stack.url}/api/v1/", "wrong\n"),
        ("Check the address", f"{stack.url}/inbox", "t"),
    ]:
        with pytest.raises(lc.LastcallError, match=words), lc.Client(url, token) as client:
            client.tools()
    assert destination.ledger == []


def test_importing_it_brings_in_nothing_heavy():
    code = "import sys, lastcall_client; print({'django', 'pydantic', 'langchain', 'agents'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT / "client", text=True) == "set()\n"
