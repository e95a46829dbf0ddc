"""Every snippet in the manual is run as it is printed, here or by a test that is named here, or says why it isn't."""

import json
import os
import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from core.accounts.signin import provider
from lastcall_client import NotInCatalog
from tests.harness import eventually
from tests.harness.stack import CHECKOUT
from tests.snippets import FENCE, PAGES, Page

pytestmark = pytest.mark.only("embedded")

RUN_WHOLE_BY = {
    "docs/agents.md": "tests/client/test_docs.py",
    "docs/api.md": "tests/client/test_docs.py",
    "docs/catalog.md": "tests/connectors/test_reference.py",
    "docs/mcp.md": "tests/gateway/test_official_clients.py",
}
# Words from each snippet that isn't run here, and what stands in for that.
NOT_RUN_HERE = {
    "make demo": "tests/test_demo.py runs the demo",
    "pip install .": ".ci/check-installs installs both packages, and serves",
    "lastcall serve": "every stack starts this way",
    "env/bin/activate": "it only sets up a shell",
    "make faults": "tests/test_faults.py has a short run",
    "docker compose": "it needs a Docker engine",
    "lastcall move": "tests/ops moves a stack of its own",
    "Idempotency-Key: order-1046": "tests/client/test_docs.py posts this plan",
    "sandbox.pricing.example.com": "tests/trials/test_running.py runs this example",
}
# A page's walk runs its snippets. These are the names in them that must be unique on a shared stack.
WALKS = {}


def walks(path, *names):
    return lambda walk: WALKS.setdefault(path, (walk, names))


@pytest.mark.parametrize("path", [path for path in PAGES if FENCE.search((CHECKOUT / path).read_text("utf-8"))])
def test_a_pages_snippets_work(path, scene):
    if path in RUN_WHOLE_BY:
        assert path in (CHECKOUT / RUN_WHOLE_BY[path]).read_text(encoding="utf-8")
        return
    walk, names = WALKS.get(path, (None, ()))
    page = Page(path, scene, tools=names)
    if walk:
        walk(page, scene)
    page.assert_all_were_used(but=NOT_RUN_HERE)


def save(scene, name, text):
    (scene.stack.directory / name).write_text(text)


@walks("README.md", "refund")
def readme(page, scene):
    tool, sent = scene.named("refund"), []
    shop = SimpleNamespace(**{tool: lambda *arguments: sent.append(arguments) or {"id": "re_1"}})
    refund = page.python("gate", shop=shop)[tool]
    with pytest.raises(NotInCatalog):
        refund("1042", 500)
    scene.local_tool()

    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(refund, "1042", 500)
        scene.reviewer.approve(*scene.pending())
        assert (call.result(), sent) == ({"id": "re_1"}, [("1042", 500)])


@walks("docs/tutorial.md", "refund")
def tutorial(page, scene):
    page.env |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONPATH": str(CHECKOUT / "client")}
    save(scene, "agent.py", page.text("python", "sys.argv"))
    assert page.shell("the first call").startswith("A maintainer must publish it: http")
    scene.local_tool(summary=page.text("cel", "Refund").strip())

    def run(words, decide):
        with ThreadPoolExecutor(1) as pool:
            agent = pool.submit(page.shell, words)
            decide(*scene.pending())
            return agent.result()

    assert run("it waits", scene.reviewer.approve) == "{'refunded': 4200}\n"
    assert run("it waits", lambda twin: scene.reviewer.reject(twin, "Done already.")) == "Rejected: Done already.\n"
    assert run("1043", scene.reviewer.approve).startswith("It may have happened.")
    scene.reviewer.resolve(scene.actions()[-1], "applied")

    assert [action["state"] for action in scene.actions()][-3:] == ["succeeded", "rejected", "succeeded"]
    assert scene.stack.rows("Action", id=scene.actions()[-1]["id"])[0]["summary"] == "Refund $42.00 for order 1043"
    assert (scene.stack.directory / "ledger.txt").read_text() == "1042 4200\n1043 4200\n"
    assert "verifies" in page.commands("audit verify")[0]


@walks("docs/audit.md")
def audit(page, scene):
    [person] = scene.stack.rows("User", username=scene.reviewer.name)
    lines, sheet = page.commands("export", replacing=("2030-01-01", "2020-01-01"))
    assert f'"user:{person["id"]}"' in lines
    assert f"user.added,user:{person['id']}," in sheet


@walks("docs/channels.md", "address", "ship")
def channels(page, scene):
    scene.stack.apply(page.yaml("value_schema"))
    scene.tool("ship")
    scene.agent.call("POST", "/runs", **keyed(page.json("memory")))
    scene.reviewer.approve(*scene.pending())
    assert eventually(lambda: scene.destination.effects)[0].json == {"city": "Lima"}

    save(scene, "payroll.csv", "name,cents\nAda,500\n")
    file = json.loads(page.shell("curl", TOKEN=scene.agent.token))["reference"]
    assert scene.outcome(scene.tool("pay", **page.yaml("max_bytes")), {"file": file})["state"] == "succeeded"


def keyed(body):
    return {"json": body, "headers": {"Idempotency-Key": "from-the-manual"}}


@walks("docs/contracts.md")
def contracts(page, scene):
    service = {"name": scene.name, "kind": "agent"}
    tool = {"name": scene.named("pay"), "service": scene.name, "input_schema": {"required": ["cents"]}}
    tests = {"tool": tool["name"], "cases": [{"name": "No amount", "contract": "outside", "arguments": {}}]}
    save(scene, "catalog.yaml", yaml.dump({"services": [service], "tools": [tool], "tests": [tests]}))

    assert "1 tool passed" in page.commands("--junit")[0]
    assert scene.agent.propose(tool["name"], {"cents": 1})["state"] == "pending"


@walks("docs/guarantees.md", "list_charges")
def guarantees(page, scene):
    scene.lookup_tool("list_charges")
    scene.tool(**page.yaml("more_when"))


@walks("docs/importing.md", "billing")
def importing(page, scene):
    paths = {f"/{name}": {"post": {"operationId": scene.named(name)}} for name in ("sendInvoice", "ping")}
    save(
        scene,
        "openapi.yaml",
        yaml.dump({"openapi": "3.1.0", "servers": [{"url": scene.destination.url}], "paths": paths}),
    )

    page.commands("--dry-run")

    assert [tool["name"] for tool in scene.stack.rows("Tool", name__startswith=scene.name)] == [
        scene.named("sendInvoice")
    ]


@walks("docs/invariants.md", "get_order", "refund_order", "grade_text")
def invariants(page, scene):
    scene.lookup_tool("get_order")
    scene.lookup_tool("grade_text")
    refund = scene.tool(
        "refund_order", output_schema={"type": "object"}, **page.yaml("critic"), **page.yaml("when_below")
    )
    save(scene, "invariants.yaml", page.text("yaml", "budgets").replace("refund_*", scene.named("refund_*")))
    scene.stack.command("agent", "invariants", scene.agent.name, "--set", "invariants.yaml")
    run = scene.agent.call("POST", "/runs", **keyed(page.json("at_most")))

    scene.agent.propose(refund, {"cents": 20001}, expect=422)
    scene.agent.propose(refund, {"cents": 4501}, run=run["id"], expect=422)
    assert scene.agent.propose(refund, {"cents": 4501})["state"] == "pending"


@walks("docs/notices.md", "finance", "leads")
def notices(page, scene):
    for _ in range(2):
        scene.stack.person(groups=[scene.named("finance"), scene.named("leads")])
    scene.tool("sign_in", **page.yaml("secret"))
    tool = scene.tool(**page.yaml("escalate"))
    example = "support-bot --url https://bot.example.com"
    [secret] = page.commands("callback", replacing=(example, f"{scene.agent.name} --url {scene.destination.url}"))
    scene.reviewer.reject(scene.agent.propose(tool, {"cents": 1}))
    [request] = eventually(lambda: scene.destination.writes)
    scene.stack.command("agent", "callback", scene.agent.name, "--off")

    given = {"secret": secret.strip(), "request_body": request.body, "request_headers": dict(request.headers)}
    assert page.python("verify", **given)["event"]["type"] == "action.rejected"


@walks("docs/people.md", "dana")
def people(page, scene):
    exported = re.findall(r"export (\w+)=(.+)", page.text("sh", "OIDC"))
    assert provider.read({name: shlex.split(value)[0] for name, value in exported}).name == "Acme ID"
    assert "/link/" in page.commands("OIDC")[0]


@walks("docs/sagas.md", "refund_charge")
def sagas(page, scene):
    scene.tool("refund_charge")
    scene.tool(**page.yaml("compensation")[0] | {"service": scene.name})


@walks("docs/versions.md")
def versions(page, scene):
    pay = scene.tool("pay")
    scene.tool(**page.yaml("meaning")[0])
    assert scene.agent.propose(f"{pay}@2")["state"] == "pending"
