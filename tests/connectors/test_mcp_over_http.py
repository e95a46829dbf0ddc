"""MCP over streamable HTTP: against the SDK's own server, and against a scripted one that keeps a ledger."""

import json
import threading
from typing import Annotated

import pytest
import uvicorn
from pydantic import Field

from catalog.connectors import inspection
from catalog.connectors.replies import Delivery
from core import exactjson
from core.errors import Invalid
from tests.connectors.line import service
from tests.connectors.scripted_mcp import PICTURE, Server, says, streams, text
from tests.harness import drop, eventually, hang, reply
from tests.harness.ports import HOST, free_port


@pytest.fixture
def server(destination):
    return Server(destination)


@pytest.fixture
def run(desk, server):
    def run(**fields):
        desk.service("files", **server.fields)
        tool = desk.tool("save", service="files", request=None, **fields)
        action = desk.propose(tool)
        return desk.after_work(desk.approve(action) if action.state == "pending" else action)

    return run


def test_calls_share_a_session_and_carry_exact_arguments_and_credentials(line, server):
    files = service(**server.fields, auth={"bearer": "sesame"}, query={"key": "k"})
    arguments = exactjson.parse('{"id":9007199254740993,"sum":0.10000000000000000001,"note":null}')

    replies = [*line.calls(3, files), line.call(files, "save", arguments, remote_name="fs/save", fixed={"mode": "w"})]

    assert [(each.result, each.is_error) for each in replies] == [("done", False)] * 4
    assert len(server.got("initialize")) == 1
    last = server.got("tools/call")[-1]
    assert b'{"id":9007199254740993,"sum":0.10000000000000000001,"note":null,"mode":"w"}' in last.body
    assert (last.json["params"]["name"], last.query) == ("fs/save", "key=k")
    assert {sent.headers["Authorization"] for sent in server.destination.ledger} == {"Bearer sesame"}


def test_a_forgotten_session_is_replaced_before_a_write_is_sent(line, server):
    files = service(**server.fields)
    line.call(files)
    server.session = "second"

    assert line.call(files).result == "done"
    assert [sent.headers["Mcp-Session-Id"] for sent in server.got("tools/call")] == ["first", "second"]


@pytest.mark.parametrize(
    "answer",
    [
        drop(applied=True),
        reply(307, headers={"Location": "/mcp/"}),
        reply(404),
        reply(500),
        reply(200, "<html>"),
        says(result={"content": [text("no")], "isError": True}),
        says(result={"content": "nonsense"}),
        says(error={"code": -32603, "message": "Oops"}),
        says(400, error={"code": -32020, "message": "Header mismatch"}),
        streams(lambda request: [b": nothing\n\n"]),
    ],
)
def test_a_write_that_goes_wrong_after_sending_is_unknown_and_sent_once(run, server, answer):
    server.on_call = answer

    assert run().state == "unknown"
    assert len(server.got("tools/call")) == 1


def test_a_silent_server_leaves_a_call_unanswered_and_the_next_gets_a_new_session(line, server):
    files, working = service(**server.fields), server.on_call
    line.call(files)
    server.on_call = hang(applied=True)
    eventually(lambda: line.call(files, timeout="400ms").delivery == Delivery.UNANSWERED)
    server.on_call = working

    assert line.call(files).result == "done"
    assert len(server.got("initialize")) >= 2


def test_an_error_on_a_read_and_a_401_on_a_write_are_refusals(run, server):
    server.on_call = says(result={"content": [text("No such file")], "isError": True})
    read = run(undo="read_only")
    server.on_call = reply(401)

    assert (read.state, run().state) == ("failed", "failed")
    assert "No such file" in read.error["message"]


def test_a_failure_to_open_a_session_sends_nothing(line, server):
    server.destination.always(reply(401))

    answer = line.call(service(**server.fields))

    assert (answer.delivery, server.got("tools/call")) == (Delivery.UNSENT, [])
    assert "answered 401" in answer.problem


def test_an_endless_stream_is_cut_off(line, server):
    server.on_call = streams(lambda request: (b"data: " + b"x" * 2**20 for _ in range(1000)))

    answer = line.call(service(**server.fields))

    assert (answer.delivery, "more than 20 MB" in answer.problem) == (Delivery.UNANSWERED, True)


def test_a_write_with_a_huge_result_is_still_applied(run, server):
    server.on_call = says(result={"content": [text("x" * 2**21)]})

    action = run()

    assert (action.state, len(action.result), action.content) == ("succeeded", 2**20, None)


def test_content_is_kept_beside_the_result_without_credentials_unless_the_result_is_withheld(run, server):
    server.fields["auth"] = {"bearer": "sesame"}
    result = {"content": [text("Hello sesame"), PICTURE], "structuredContent": {"id": 7}}

    def event(request):
        yield f"data: {json.dumps({'jsonrpc': '2.0', 'id': request.json['id'], 'result': result})}\n\n".encode()

    server.on_call = streams(event)

    kept, withheld = run(), run(postconditions=[{"rule": "result.id == 8"}])

    assert (kept.result, kept.content) == ({"id": 7}, [text("Hello [credential removed]"), PICTURE])
    assert (withheld.is_withheld, withheld.content) == (True, None)


def test_every_page_of_tools_is_listed_as_the_server_wrote_it(db, server):
    tools = [{"name": name, "inputSchema": {"type": "object"}, "x-own": 1} for name in "ab"]
    pages = {None: {"tools": tools[:1], "nextCursor": "more"}, "more": {"tools": tools[1:]}}
    server.on_list = lambda request: says(result=pages[request.json.get("params", {}).get("cursor")])

    assert inspection.list_mcp_tools(service(**server.fields)) == tools
    assert inspection.test_connection(service(**server.fields)).message == "Connected. The server lists 2 tools."
    assert server.got("tools/call") == []


def test_a_list_without_end_is_refused(db, server):
    tools = [{"name": "a", "inputSchema": {"type": "object"}}] * 2000
    server.on_list = says(result={"tools": tools, "nextCursor": "again"})

    with pytest.raises(Invalid, match="past 5,000 tools"):
        inspection.list_mcp_tools(service(**server.fields))


def test_the_sdks_own_server_is_listed_and_called(line):
    from mcp.server import MCPServer

    shop, paid = MCPServer("shop"), []

    @shop.tool()
    def pay(cents: int, region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> dict[str, int]:
        paid.append((cents, region))
        return {"charged": cents}

    web = uvicorn.Server(uvicorn.Config(shop.streamable_http_app(), HOST, port := free_port(), log_config=None))
    (thread := threading.Thread(target=web.run)).start()
    try:
        eventually(lambda: web.started)
        real = service(kind="mcp", url=f"http://{HOST}:{port}/mcp")
        assert [tool["name"] for tool in inspection.list_mcp_tools(real)] == ["pay"]
        assert line.call(real, "pay", {"cents": 5, "region": "eu"}).result == {"charged": 5}
        assert line.call(real, "pay", {"cents": "many", "region": "eu"}).is_error
    finally:
        web.should_exit = True
        thread.join()
    assert paid == [(5, "eu")]
