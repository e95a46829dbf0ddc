"""Files and shared memory, through the client."""

import asyncio
from decimal import Decimal

import pytest

import lastcall_client as lc

pytestmark = pytest.mark.only("embedded")

CSV = "name,cents\r\nJosé,5\r\n"


def test_an_uploaded_file_reaches_the_destination(scene, client, reviewer):
    tool = scene.tool("payroll", artifacts={"file": {"types": ["csv"], "sent_as": "text"}})
    reviewer.approves()

    async def again():
        async with client:
            return await client.aupload(CSV.encode(), "text/csv; charset=utf-8")

    client.call(tool, {"file": (reference := client.upload(CSV.encode(), "text/csv"))})

    assert scene.destination.ledger[0].json == {"file": CSV}
    assert asyncio.run(again()) == reference


@pytest.mark.parametrize(
    ("size", "media_type", "why"),
    [(1, "image/png", "isn't a png"), (20_000_000, "text/plain", "than 5 MB"), (1, "csv", "such as text/csv")],
)
def test_a_file_that_is_refused_says_why(client, size, media_type, why):
    with pytest.raises(lc.LastcallError, match=why):
        client.upload(b"x" * size, media_type)


def test_memory_keeps_what_meets_its_contract(scene, client):
    contract = scene.named("amount")
    scene.stack.apply({"contracts": [{"name": contract, "value_schema": {"type": "number"}}]})

    async def add_a_tip(run):
        async with client:
            await client.awrite_memory(run, "tip", 2, contract=contract)
            return await client.aread_memory(run)

    with client.saga() as saga:
        client.write_memory(saga.run.id, "total", Decimal("19.90"), contract=contract)
        with pytest.raises(lc.ApiError, match="total"):
            client.write_memory(saga.run.id, "total", "twenty", contract=contract)
        assert str(client.read_memory(saga.run.id)["total"]) == "19.90"
        assert asyncio.run(add_a_tip(saga.run.id)) == {"total": 19.9, "tip": 2}
