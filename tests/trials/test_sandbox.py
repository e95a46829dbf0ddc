"""A sandbox is another place than the live address, with other credentials."""

import sys
from pathlib import Path

import pytest

from approvals.artifacts import uploads
from approvals.intake.proposals import Proposal, propose
from catalog import credentials
from catalog.changes import publishing
from catalog.models import Service, Trial
from catalog.spec.addresses import reaches
from core.accounts import agents
from core.accounts.models import OPERATOR
from tests.harness import reply
from tests.trials.lab import charge, tool


@pytest.mark.parametrize(
    ("sandbox", "live", "is_same"),
    [
        ("https://API.example.com.:443/v1/", "https://api.example.com/v1", True),
        ("http://api.example.com/x/..//%56%31/.", "https://api.example.com/v1", True),
        ("https://api.example.com", "https://api.example.com/v1", True),
        ("https://bücher.example", "https://xn--bcher-kva.example", True),
        ("http://localhost:81", "http://127.0.0.1:81", True),
        ("http://0x7f.1:81", "http://[::1]:81", True),
        ("http://[::ffff:192.0.2.1]", "http://3221225985", True),
        ("http://127.0.0.1:82", "http://127.0.0.1:81", False),
        ("https://sandbox.example.com/v1", "https://api.example.com/v1", False),
        ("https://api.example.com/v1-test", "https://api.example.com/v1", False),
    ],
)
def test_an_address_is_known_however_it_is_spelt(sandbox, live, is_same):
    assert reaches(sandbox, live) == is_same


def test_a_sandbox_at_the_live_address_is_refused(lab):
    lab.service["sandbox"]["url"] = lab.live.url.replace("127.0.0.1", "LOCALHOST") + "/"
    assert "The sandbox is the live address" in lab.command("test", lab.write(charge()))[1]


def test_a_file_cannot_make_the_stored_live_address_its_sandbox(lab):
    lab.publish(charge())
    lab.service["url"], lab.service["sandbox"]["url"] = lab.sandbox.url, lab.live.url
    assert "is the live address of shop" in lab.test(charge()).why


@pytest.mark.parametrize("credential", ["Bearer live-credential", {"env": "LASTCALL_SECRET_SHOP"}])
def test_a_live_credential_is_refused_for_the_sandbox(lab, credential):
    lab.service["headers"] = lab.service["sandbox"]["headers"] = {"Authorization": credential}
    assert "Give the sandbox its own" in lab.command("apply", lab.write(cases=None))[1]


def test_stored_credentials_stay_with_their_own_address(lab):
    lab.publish()
    [service] = publishing.export()["services"]
    assert "credential" not in str(service)

    service["sandbox"]["url"] += "/elsewhere"
    lab.service = service
    assert "No value is stored for sandbox.headers.Authorization" in lab.command("apply", lab.write(cases=None))[1]
    del service["sandbox"]["headers"]
    lab.publish()

    stored = Service.objects.get()
    assert credentials.reveal(stored, "headers")["Authorization"] == "Bearer live-credential"
    assert stored.sandbox.secrets == {}


def test_a_sandbox_can_be_another_command(lab, settings, tmp_path):
    server = Path(__file__).parents[1] / "connectors/stdio_server.py"
    settings.LASTCALL_MCP_COMMANDS = {name: [sys.executable, server, tmp_path / name] for name in ("live", "copy")}
    lab.service = {"name": "shop", "kind": "mcp", "command": "live", "env": {"SHOP_TOKEN": "open-sesame"}}
    lab.service["sandbox"] = {"command": "copy"}

    trial = lab.test(charge(request=None, postconditions=[{"rule": "!has(result.env.SHOP_TOKEN)"}]))

    assert trial.state == "passed"
    assert ((tmp_path / "copy").read_text().split(), (tmp_path / "live").exists()) == (["charge"] * 2, False)


def test_a_real_files_secrets_reach_neither_a_sandbox_nor_a_replay(lab):
    def taking(pin):
        return tool(artifacts={"file": {"types": ["json"], "content_schema": {"properties": {"pin": pin}}}})

    lab.publish(taking({"secret": True}))
    agent = agents.add("bot", tools=["*"], by=OPERATOR)
    real, made_up = (
        {"file": uploads.upload(agent, content, "application/json").reference}
        for content in (b'{"pin": "hunter2"}', b'{"pin": "0000"}')
    )
    propose([(agent, Proposal("one", "charge", real))])

    assert "secret fields" in lab.test(taking({}), cases=[{"name": "Real", "arguments": real}]).why
    assert lab.sandbox.ledger == []
    assert lab.test(taking({}), cases=[{"name": "Made up", "arguments": made_up}]).state == "passed"
    said = lab.command("apply", "--dry-run", lab.write(taking({"type": "integer"}), cases=None))[1]
    assert ("1 would now be refused" in said, "hunter2" in said) == (True, False)


def test_a_test_run_sends_the_sandboxs_own_tenant_and_credential(lab):
    lab.service |= {"tenant": {"org": "live"}, "arguments": {"pin": "live-pin"}}
    lab.service["sandbox"] |= {"tenant": {"org": "test"}, "arguments": {"pin": "test-pin"}}
    lab.sandbox.always(reply(400, lambda request: request.json))

    _, said = lab.command("test", lab.write(charge(from_service=["org", "pin"]), calls=1))

    assert [sent.json for sent in lab.sandbox.ledger] == [{"cents": 500, "org": "test", "pin": "test-pin"}]
    assert "-pin" not in said + str(list(Trial.objects.values()))
