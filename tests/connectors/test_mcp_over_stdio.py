"""MCP servers that are commands."""

import json
import os
import sys
from pathlib import Path

import pytest

from catalog.connectors import inspection
from catalog.connectors.replies import Delivery
from tests.conftest import installed
from tests.connectors.line import Line, service
from tests.harness import Scene, Stack, binaries


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / "ledger"


@pytest.fixture
def small(db, settings, ledger):
    settings.LASTCALL_MCP_COMMANDS = {
        "small": [sys.executable, str(Path(__file__).with_name("stdio_server.py")), ledger]
    }
    return service(kind="mcp", command="small", env={"SHOP_TOKEN": "open-sesame"})


@pytest.fixture
def filesystem(tmp_path):
    with installed():
        return {"files": [*binaries.node_program("mcp-server-filesystem"), str(tmp_path)]}


def test_a_command_gets_its_own_credentials_and_the_path_and_nothing_else(line, small, monkeypatch):
    monkeypatch.setenv("LASTCALL_SECRET_OTHER", "not for it")

    seen = line.call(small).result["env"]

    assert seen.keys() - {"LC_CTYPE"} == {"PATH", "SHOP_TOKEN"}  # Python sets LC_CTYPE for itself
    assert seen["SHOP_TOKEN"] == "[credential removed]"


def test_one_process_serves_many_calls_and_ends_with_its_worker(small):
    with Line() as line:
        [pid] = {reply.result["pid"] for reply in [*line.calls(5, small), line.call(small)]}

    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize(("name", "said"), [("crash", "stopped"), ("flood", "more than 20 MB")])
def test_a_call_that_breaks_the_server_is_unanswered_and_the_next_starts_it_again(small, ledger, caplog, name, said):
    with Line() as line:
        broken, following = line.call(small, name), line.call(small)

    assert (broken.delivery, said in broken.problem) == (Delivery.UNANSWERED, True)
    assert following.is_whole
    assert ledger.read_text().split() == [name, "pay"]
    assert "sesame" not in caplog.text


@pytest.mark.parametrize(
    ("commands", "said"),
    [
        ({}, "hasn't listed a command named small"),
        ({"small": ["/no/such/program"]}, "couldn't be started: No such file"),
        ({"small": [sys.executable, "-c", "raise SystemExit(3)"]}, "stopped"),
    ],
)
def test_a_command_that_is_unlisted_or_does_not_start_sends_nothing(line, small, settings, commands, said):
    settings.LASTCALL_MCP_COMMANDS = commands

    reply = line.call(small)

    assert reply.delivery == Delivery.UNSENT
    assert said in reply.problem
    assert said in inspection.test_connection(small).message


@pytest.mark.only("embedded")
def test_the_reference_filesystem_server_is_listed_gated_and_run(db, filesystem, mode, settings, tmp_path):
    settings.LASTCALL_MCP_COMMANDS = filesystem
    listed = {tool["name"]: tool for tool in inspection.list_mcp_tools(service(kind="mcp", command="files"))}
    note = tmp_path / "note.txt"

    with (
        installed(),
        Stack(mode, fsync=False, env={"LASTCALL_MCP_COMMANDS": json.dumps(filesystem)}) as stack,
        Scene(stack) as scene,
    ):
        files = scene.service("files", kind="mcp", command="files")

        def publish(name, **answers):
            schemas = {"input_schema": listed[name]["inputSchema"], "output_schema": listed[name]["outputSchema"]}
            return scene.tool(name, service=files, remote_name=name, **schemas, **answers)

        write, read = publish("write_file"), publish("read_text_file", undo="read_only")
        action = scene.agent.propose(write, {"path": str(note), "content": "Héllo"})
        assert (action["state"], note.exists()) == ("pending", False)

        scene.reviewer.approve(action)
        assert scene.agent.wait(action)["state"] == "succeeded"
        assert note.read_text() == "Héllo"
        assert scene.outcome(read, {"path": str(note)})["result"] == {"content": "Héllo"}
        assert scene.outcome(read, {"path": str(tmp_path / "absent")})["state"] == "failed"
        assert scene.outcome(write, {"path": str(tmp_path / "no/folder"), "content": ""})["state"] == "unknown"
