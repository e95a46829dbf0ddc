"""Where calls may go, and how much may come back. No test connects to a forbidden address, whatever breaks."""

import gzip
import ipaddress
import tracemalloc
from urllib.parse import unquote

import pytest

from catalog.connectors import http, inspection
from catalog.connectors.replies import MAX_REPLY, Delivery
from tests.connectors.line import service
from tests.harness import Destination, endless, reply


@pytest.mark.parametrize(
    "text", ["169.254.0.1", "fe80::1%eth0", "::ffff:169.254.0.1", "64:ff9b::169.254.0.1", "fd00:ec2::254"]
)
def test_link_local_and_metadata_addresses_are_forbidden_in_any_spelling(text):
    assert http.is_forbidden(text)


@pytest.mark.parametrize("text", ["fd00:ec2::23", "fd20:ce::254", "fd00:c1::a9fe:a9fe", "192.0.0.192"])
def test_metadata_addresses_that_are_not_link_local_are_forbidden_too(text):
    assert http.is_forbidden(text)


@pytest.mark.parametrize("text", ["127.0.0.1", "::1", "10.0.0.5", "192.0.2.1", "64:ff9b::192.0.2.1"])
def test_private_and_public_addresses_are_allowed(text):
    assert not http.is_forbidden(text)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("way", ["http", "mcp", "oauth"])
def test_a_forbidden_address_gets_no_request_even_behind_a_name(monkeypatch, line, destination, host, way):
    monkeypatch.setattr(http, "METADATA_ADDRESSES", set(map(ipaddress.ip_address, ["127.0.0.1", "::1"])))
    url = f"http://{host}:{destination.port}"
    grant = {"oauth": {"token_url": url, "client_id": "me", "client_secret": "sesame"}}
    shop = service(url=url, **{"auth": grant} if way == "oauth" else {"kind": way})

    answer = line.call(shop)

    assert answer.delivery == Delivery.UNSENT
    assert "never calls link-local" in answer.problem
    assert "never calls link-local" in inspection.test_connection(shop).message
    assert destination.ledger == []


def test_a_redirect_is_not_followed(line, destination):
    destination.script(reply(307, headers={"Location": f"{destination.url}/elsewhere"}))

    assert line.call(service(url=destination.url)).status == 307
    assert [request.path for request in destination.ledger] == ["/pay"]


@pytest.mark.parametrize("value", ["//127.0.0.1/x", "@127.0.0.1", "http://127.0.0.1", "a?b#c", "\\127.0.0.1"])
def test_an_argument_stays_one_step_of_the_path(line, destination, value):
    line.call(service(url=f"{destination.url}/v1"), "pay", {"id": value}, request={"method": "POST", "path": "/{id}"})

    [request] = destination.ledger
    assert [unquote(step) for step in request.path.split("/")] == ["", "v1", value]


def test_a_proxy_in_the_environment_is_not_used(monkeypatch, line, destination):
    with Destination() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        for kind in ("http", "mcp"):
            line.call(service(kind=kind, url=destination.url))

        assert (proxy.ledger, destination.ledger[0].path) == ([], "/pay")


@pytest.mark.parametrize("is_compressed", [True, False])
def test_a_compressed_or_endless_reply_is_cut_off_in_little_memory(line, destination, is_compressed):
    packed = reply(body=gzip.compress(b"x" * 2**26, 1), headers={"Content-Encoding": "gzip"})
    destination.script(packed if is_compressed else endless())

    tracemalloc.start()
    try:
        answer = line.call(service(url=destination.url))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert (answer.status, len(answer.text), answer.is_whole) == (200, MAX_REPLY, False)
    assert peak < 16 * MAX_REPLY
