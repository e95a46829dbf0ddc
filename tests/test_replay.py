"""The replay benchmark passes a faithful run, and can tell when one isn't."""

import json
import subprocess
import sys
from email.message import Message

import pytest

from benchmarks import replay
from tests.harness import Request

ORDER = {"order_id": "#W1/é 2"}
ITEMS = ORDER | {"item_ids": ["7", "7"], "count": 1}


def function(name, **more):
    parameters = {"type": "object", "required": ["order_id"], "properties": {"order_id": {"type": "string"}} | more}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def run(folder, tasks):
    tools = [function("cancel_order"), function("return_items", item_ids={"type": "array"}), function("get_order")]
    (folder / "tools.json").write_text(json.dumps(tools))
    (folder / "calls.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    argv = [sys.executable, replay.__file__, "tools.json", "calls.jsonl", "--mode", "embedded"]
    return subprocess.run(argv, cwd=folder, capture_output=True, text=True, timeout=180)


def test_recorded_calls_are_played_through_lastcall(tmp_path):
    read, cancel = ({"name": name, "arguments": ORDER} for name in ("get_order", "cancel_order"))

    done = run(tmp_path, [[read, cancel, {"name": "return_items", "arguments": ITEMS}, read], [], [cancel]])

    assert done.returncode == 0, done.stdout + done.stderr
    assert [line.strip() for line in done.stdout.splitlines()] == [
        "embedded: 3 tools, 5 calls, 2 runs",
        "2 of 2 reads ran unattended and arrived intact",
        "3 of 3 writes waited for approval, then arrived intact",
        "1 of those writes repeat an earlier one",
        "5 requests reached the destination for 5 calls, 4 with an id in the path",
        "Each call arrived exactly once.",
    ]


def test_a_bad_line_is_named(tmp_path):
    done = run(tmp_path, [[], [{"name": "get_order"}]])

    assert done.returncode == 1
    assert "calls.jsonl, line 2" in done.stderr


def arrival(arguments=ITEMS, at=2):
    return Request("POST", "/return_items", "", Message(), json.dumps(arguments).encode(), received_at=at)


@pytest.mark.parametrize(
    ("approved_at", "ledger", "fault"),
    [
        (None, [arrival()], "didn't wait for approval"),
        (1, [arrival(at=0)], "arrived before it was approved"),
        (1, [arrival(), arrival()], "Entry 1 of the ledger belongs to 0 calls"),
        (1, [arrival(ITEMS | {"item_ids": ["7"]})], "arrived as"),
        (1, [arrival(ITEMS | {"count": True})], "arrived as"),
    ],
)
def test_an_unfaithful_write_is_a_fault(approved_at, ledger, fault):
    action = {"state": "succeeded", "result": {"entry": 0}, "run": "run_1"}
    call = replay.Call("task-1", "return_items", ITEMS, is_write=True, action=action, approved_at=approved_at)

    [found] = replay.faults([call], ledger)

    assert fault in found
