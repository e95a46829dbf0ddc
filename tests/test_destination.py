"""Every guarantee is graded from the destination's ledger, so the ledger has to be right."""

from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.harness import Gate, drop, endless, eventually, hang, huge, late, reply
from tests.harness.polling import DEADLINE

IMPATIENT = httpx2.Timeout(DEADLINE, read=0.2)  # which runs only once the request has been sent
KEYED = {"Idempotency-Key": "k1"}


@pytest.fixture
def http(destination):
    with httpx2.Client(base_url=destination.url, trust_env=False, verify=False, timeout=DEADLINE) as client:
        yield client


def test_a_request_is_recorded_as_it_was_sent(destination, http):
    response = http.put("/orders/%23W2%2F8?note=a%20b", content=b'{"id": 9007199254740993}', headers=KEYED)

    [request] = destination.effects
    assert (request.method, request.path, request.query) == ("PUT", "/orders/%23W2%2F8", "note=a%20b")
    assert (request.body, request.key) == (b'{"id": 9007199254740993}', "k1")
    assert response.json() == {"ok": True, "id": request.effect_id}


def test_scripted_replies_come_first_and_only_accepted_writes_apply(destination, http):
    destination.always(reply(402, "No funds"), method="POST", path="/charges*")
    destination.script(reply(429, headers={"Retry-After": 3}), reply(500, applied=True))

    assert http.get("/effects").status_code == 200
    assert http.post("/charges").headers["Retry-After"] == "3"
    assert http.post("/charges").status_code == 500
    assert http.post("/charges").text == "No funds"
    assert http.get("/charges").status_code == 200
    assert [request.applied for request in destination.ledger] == [False, False, True, False, False]


@pytest.mark.parametrize("applied", [True, False])
@pytest.mark.parametrize(("fault", "error"), [(drop, httpx2.ReadError), (hang, httpx2.ReadTimeout)])
def test_a_lost_reply_may_or_may_not_hide_an_effect(destination, http, fault, error, applied):
    destination.script(fault(applied=applied))

    with pytest.raises(error):
        http.post("/charges", timeout=IMPATIENT if fault is hang else DEADLINE)

    destination.wait_for_writes()
    eventually(lambda: len(destination.effects) == applied)


def test_a_late_effect_lands_after_the_caller_has_gone(destination, http):
    destination.script(late(gate := Gate()))
    with pytest.raises(httpx2.ReadTimeout):
        http.post("/charges", json={"reference": "r1"}, timeout=IMPATIENT)
    assert http.get("/effects").json()["items"] == []

    gate.release()

    [item] = eventually(lambda: http.get("/effects?reference=r1").json()["items"])
    assert item["id"] == "effect-1"


def test_a_key_applies_once_and_conflicts_while_in_flight(destination, http):
    destination.honour_keys()
    destination.script(late(gate := Gate()))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(http.post, "/charges", headers=KEYED)
        gate.wait_until_reached()
        assert http.post("/charges", headers=KEYED).status_code == 409
        gate.release()

    assert http.post("/charges", headers=KEYED).json() == first.result().json()
    assert (len(destination.writes), len(destination.effects)) == (3, 1)


@pytest.mark.parametrize("kept_for", [0, 1e-9])
def test_a_key_that_is_not_kept_applies_again(destination, http, kept_for):
    destination.honour_keys(kept_for=kept_for)

    http.post("/charges", headers=KEYED)
    http.post("/charges", headers=KEYED)

    assert len(destination.effects) == 2


def test_the_lookup_can_page_and_lag(destination, http):
    http.post("/charges")
    http.post("/charges")

    destination.lookup_page_size = 1
    assert [http.get(f"/effects?offset={offset}").json()["has_more"] for offset in (0, 1)] == [True, False]
    destination.lookup_lag = 60
    assert http.get("/effects").json() == {"items": [], "has_more": False}


def test_it_refuses_connections_while_down_and_returns_on_the_same_port(destination, http):
    http.post("/charges")

    destination.go_down()
    with pytest.raises(httpx2.ConnectError):
        http.post("/charges")
    destination.come_back()

    assert http.post("/charges").json()["id"] == "effect-2"


def test_bodies_can_be_huge_or_endless(destination, http):
    destination.script(huge(1_000_001), endless())

    assert len(http.get("/report").content) == 1_000_001
    with http.stream("GET", "/report") as response:
        assert len(next(response.iter_bytes(2_000_000))) == 2_000_000
