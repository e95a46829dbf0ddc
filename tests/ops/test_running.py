"""Restarting, watching and diagnosing a running Lastcall."""

import itertools
import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from lastcall.ops import health
from tests.connectors.scripted_mcp import Server
from tests.gateway.wire import Wire
from tests.harness import eventually, reply
from tests.harness.replies import Gate

TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
WATCHED = {"LASTCALL_LOG_FORMAT": "json", "LASTCALL_METRICS_TOKEN": "scraper", "LASTCALL_AGENT_PENDING": "100"}


def unattended(scene, name="tag"):
    """Unsafe to repeat and without a probe, so that any lost reply would stay unknown."""
    return scene.tool(name, undo="reversible", compensation={"tool": scene.tool("untag")}, timeout="60s")


def scraped(stack):
    text = stack.http.get("/metrics", headers={"Authorization": "Bearer scraper"}).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return {" ".join([sample.name, *sample.labels.values()]): sample.value for sample in samples}


@pytest.mark.stack(env=WATCHED)
def test_a_rolling_restart_under_load_makes_no_unknowns_as_metrics_and_logs_show(private_scene):
    scene, stack = private_scene, private_scene.stack
    tag, slow, agent = unattended(scene), unattended(scene, "slow"), scene.agent
    scene.destination.always(reply(after=0.05))
    numbers, done, gate = itertools.count(), threading.Event(), Gate()

    def load():
        while not done.wait(0.02):
            number = next(numbers)

            def taken(number=number):
                try:
                    return agent.propose(tag, {"n": number}, key=str(number), wait=1)
                except httpx2.TransportError:
                    return None

            eventually(taken, within=180)

    def more_go_through():
        scene.destination.wait_for_writes(len(scene.destination.writes) + 10, within=120)

    with ThreadPoolExecutor(4) as pool:
        loads = [pool.submit(load) for _ in range(4)]
        try:
            more_go_through()
            scene.destination.script(reply(after=gate), path="/slow")
            held = agent.propose(slow, {"n": "held"})
            gate.wait_until_reached()
            old = stack.sender
            old.popen.send_signal(signal.SIGTERM)
            if stack.worker:
                stack.spawn("worker", "--processes", "1")
                more_go_through()
            else:
                eventually(lambda: not stack._server_answers())
            assert old.running
            gate.release()
            old.popen.wait(120)
            stack.server.restart()
            more_go_through()
        finally:
            done.set()
        for one in loads:
            one.result()

    sent = [*range(next(numbers)), "held"]
    eventually(lambda: len(stack.rows("Action", state="succeeded")) == len(sent))
    assert sorted(str(write.json["n"]) for write in scene.destination.writes) == sorted(map(str, sent))
    assert {attempt["branch"] for attempt in stack.rows("Attempt")} == {"success"}
    assert (scraped(stack)["lastcall_actions unknown"], scraped(stack)["lastcall_workers"]) == (0, 1)
    assert stack.http.get("/metrics", headers={"Authorization": f"Bearer {agent.token}"}).status_code == 401
    lines = [json.loads(line) for line in old.output().splitlines() if line.startswith("{")]
    [line] = [line for line in lines if line.get("action") == held["id"]]
    assert (line["tool"], line["status"], line["level"]) == (slow, 200, "info")

    pay = scene.tool("pay")
    for number in range(100):
        agent.propose(pay, {"n": number})
    refused = agent.request("POST", "/actions", json={"tool": pay}, headers={"Idempotency-Key": "one more"})
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "30")
    assert "Try again in 30 seconds" in str(Wire(stack.url, agent.token, stack.http).send(pay).json())

    if stack.postgres:
        stack.postgres.stop()
        assert [stack.http.get(path).status_code for path in ("/livez", "/readyz")] == [200, 503]
        stack.redis.stop()
        said = stack.cli("doctor", check=False)
        assert (said.returncode, said.stderr) == (1, "")
        assert "Check DATABASE_URL" in said.stdout
        assert "Check REDIS_URL" in said.stdout


def test_probes_answer_to_any_host_and_metrics_are_off_by_default(stack):
    paths = ["/livez", "/readyz", "/healthz", "/metrics"]
    assert [stack.http.get(path, headers={"Host": "pod"}).status_code for path in paths] == [200, 200, 200, 404]


@pytest.mark.only("embedded")
def test_traceparent_goes_from_agent_to_destination(scene):
    tag = unattended(scene)
    for key, trace in [("good", TRACE), ("bad", TRACE.upper())]:
        headers = {"Idempotency-Key": key, "traceparent": trace, "Prefer": "wait=30"}
        scene.agent.call("POST", "/actions", json={"tool": tag, "arguments": {"key": key}}, headers=headers)
    plan = {"steps": [{"id": "a", "tool": tag, "arguments": {}}]}
    scene.agent.call("POST", "/runs", json=plan, headers={"Idempotency-Key": "plan", "traceparent": TRACE})
    assert [write.headers["traceparent"] for write in scene.destination.wait_for_writes(3)] == [TRACE, None, TRACE]

    server = Server(scene.destination)
    look = scene.tool("look", service=scene.service("mcp", **server.fields), undo="read_only")
    Wire(scene.stack.url, scene.agent.token, scene.stack.http).call(look, meta={"traceparent": TRACE})
    assert eventually(lambda: server.got("tools/call"))[0].json["params"]["_meta"]["traceparent"] == TRACE


def test_every_page_says_when_no_worker_is_alive(office, settings, time_machine):

    def is_warned():
        return "No worker is running" in office.dana.get("/desk/").text

    assert not is_warned()  # the server does the work
    settings.REDIS_URL = "redis://"
    assert is_warned()
    health.beat()
    assert not is_warned()
    time_machine.move_to(timezone.now() + health.BELIEVED_FOR)
    assert is_warned()
