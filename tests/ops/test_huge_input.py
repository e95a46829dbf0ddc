"""Input past each stated limit is refused by a server that has little memory, and only seconds of CPU, to spare."""

import gzip
import json
import resource
import sys
from pathlib import Path

import pytest

from tests.harness import Scene, Stack, reply
from tests.harness.replies import endless
from tests.importers import specs

MB = 2**20
SPARE, CPU_SECONDS = 400 * MB, 30

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It caps another process, through /proc.")


def cap(pid):
    """Going past either cap is fatal to the request or to the process."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    memory = int(status["VmData"].split()[0]) * 1024 + SPARE
    seconds = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])) // 100
    resource.prlimit(pid, resource.RLIMIT_DATA, (memory, memory))
    resource.prlimit(pid, resource.RLIMIT_CPU, (seconds + CPU_SECONDS,) * 2)


@pytest.fixture(scope="module")
def capped():
    with Stack("embedded", fsync=False) as stack, Scene(stack) as scene:
        scene.look = scene.tool("look", undo="read_only", retry={"max_attempts": 1})
        assert scene.outcome(scene.look)["state"] == "succeeded"
        cap(stack.server.pid)
        cap(stack._control.pid)
        yield scene
        assert scene.outcome(scene.look)["state"] == "succeeded"
        assert "MemoryError" not in "".join(stack.logs().values())


def call(arguments):
    return f'{{"tool": "look", "arguments": {arguments}}}'


STEPS = [{"id": f"s{number}", "tool": "look"} for number in range(201)]
REQUESTS = {
    "a body": ("/api/v1/actions", lambda: iter([b" " * MB] * 8), 413, "1 MB"),
    "an MCP message": ("/mcp", lambda: iter([b" " * MB] * 8), 413, "1 MB"),
    "an artifact": ("/api/v1/artifacts", lambda: iter([b" " * MB] * 8), 413, "5 MB"),
    "a form": ("/", lambda: iter([b" " * MB] * 8), 413, "1 MB"),
    "an upload": ("/catalog/import/", lambda: iter([b" " * MB] * 32), 413, "20 MB"),
    "nesting": ("/api/v1/actions", lambda: call("[" * 400_000 + "]" * 400_000), 400, "64"),
    "digits": ("/api/v1/actions", lambda: call(f'{{"n": {"9" * 900_000}}}'), 400, "digits"),
    "an exponent": ("/api/v1/actions", lambda: call('{"n": 1e999999999}'), 400, "arguments.n"),
    "steps": ("/api/v1/runs", lambda: json.dumps({"steps": STEPS}), 422, "200"),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_past_a_limit_is_refused(capped, name):
    path, content, status, words = REQUESTS[name]
    headers = {"Authorization": f"Bearer {capped.agent.token}", "Idempotency-Key": name}
    headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    response = capped.stack.http.post(path, content=content(), headers=headers)
    assert (response.status_code, words in response.text) == (status, True), response.text[:300]


REPLIES = {
    "endless": endless,
    "a gigabyte, compressed": lambda: reply(200, gzip.compress(bytes(MB)) * 1024, headers={"Content-Encoding": "gzip"}),
}


@pytest.mark.parametrize("name", REPLIES)
def test_a_reply_past_the_limit_is_cut_off(capped, name):
    capped.destination.script(REPLIES[name]())
    assert "1 MB" in capped.outcome(capped.look)["error"]["message"]


def tool(**fields):
    service = {"name": "far", "kind": "agent"}
    return json.dumps({"services": [service], "tools": [{"name": "t", "service": "far"} | fields]})


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}*a{n}]\n" for n in range(12))
FILES = {
    "20 MB": lambda: " " * (21 * MB),
    "aliases": lambda: LAUGHS,
    "64 levels": lambda: "tools:\n" + "- " * 1_000_000,
    "5,000": lambda: json.dumps({"tools": [{"name": f"t{n}"} for n in range(5001)]}),
}


@pytest.mark.parametrize("verb", [["apply"], ["import", "--service", "far"]], ids=["apply", "import"])
@pytest.mark.parametrize("words", FILES)
def test_a_file_past_a_limit_is_refused(capped, tmp_path, verb, words):
    (file := tmp_path / "file").write_text(FILES[words]())
    assert words in capped.stack.command("catalog", verb[0], file, *verb[1:], check=False).stderr


def test_an_expression_or_a_schema_past_its_limit_is_refused(capped, tmp_path):
    assert "4,000" in capped.stack.apply(tool(summary="(" * 1_000_000), check=False).stderr.replace("4000", "4,000")
    big = {"Big": {"type": "object", "description": "x" * (MB // 2), "properties": {"a": specs.TEXT}}}
    body = specs.fields(big={"$ref": "#/components/schemas/Big"})
    paths = {f"/p{n}": {"post": specs.call(f"p{n}", body=body)} for n in range(4000)}
    (file := tmp_path / "file").write_text(json.dumps(specs.api(paths, components={"schemas": big})))
    assert "100 MB" in capped.stack.command("catalog", "import", file, "--service", "far", check=False).stderr
