"""Link-local and metadata addresses are never called. No test here connects to one, even if the guard is broken."""

import asyncio
import ipaddress
from datetime import timedelta

import pytest

from catalog.connectors import http
from catalog.connectors.replies import Delivery
from catalog.connectors.requests import Outbound
from tests.harness import reply


def send(url):
    async def call():
        door = http.Http()
        try:
            request = Outbound({}, "POST", "/pay", body=b"{}")
            return await door.send(url, {}, request, timeout=timedelta(seconds=30), repeatable=False)
        finally:
            await door.close()

    return asyncio.run(call())


@pytest.mark.parametrize(
    "text", ["169.254.0.1", "fe80::1%eth0", "::ffff:169.254.0.1", "64:ff9b::169.254.0.1", "fd00:ec2::254"]
)
def test_link_local_and_metadata_addresses_are_forbidden_in_any_spelling(text):
    assert http.is_forbidden(text)


@pytest.mark.parametrize("text", ["127.0.0.1", "::1", "10.0.0.5", "192.0.2.1", "64:ff9b::192.0.2.1"])
def test_private_and_public_addresses_are_allowed(text):
    assert not http.is_forbidden(text)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_forbidden_address_gets_no_request_even_behind_a_name(monkeypatch, destination, host):
    monkeypatch.setattr(http, "METADATA_ADDRESSES", set(map(ipaddress.ip_address, ["127.0.0.1", "::1"])))

    answer = send(f"http://{host}:{destination.port}")

    assert answer.delivery == Delivery.UNSENT
    assert "never calls link-local" in answer.problem
    assert destination.ledger == []


def test_a_redirect_is_not_followed(destination):
    destination.script(reply(307, headers={"Location": f"{destination.url}/elsewhere"}))

    assert send(destination.url).status == 307
    assert [request.path for request in destination.ledger] == ["/pay"]
