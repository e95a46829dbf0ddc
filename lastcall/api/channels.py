"""The calls about a run's shared memory, and about files."""

from typing import Any

from typing_extensions import TypedDict

from approvals.artifacts import uploads
from catalog.models import DataContract
from catalog.spec.channels import MAX_ARTIFACT
from lastcall.api.bodies import MemoryBody, ValueBody
from lastcall.api.exchange import Exchange
from lastcall.api.routing import endpoint
from sagas import memory


class ValueShape(TypedDict):
    contract: str
    value: Any


class MemoryShape(TypedDict):
    memory: dict[str, ValueShape]


class ContractList(TypedDict):
    contracts: list[dict[str, Any]]


class ArtifactShape(TypedDict):
    reference: str
    sha256: str
    type: str
    size: int


def entries(given: dict[str, ValueBody]) -> dict[str, memory.Entry]:
    return {name: memory.Entry(one.contract, one.value) for name, one in given.items()}


async def _memory(exchange: Exchange) -> MemoryShape:
    found = await exchange.browse(lambda actor: memory.read(actor, exchange.id))
    return {"memory": {name: {"contract": one.contract, "value": one.value} for name, one in found.items()}}


@endpoint("GET", "/runs/{id}/memory", gives=MemoryShape)
async def read_memory(exchange: Exchange) -> MemoryShape:
    """Read a run's shared memory."""
    return await _memory(exchange)


@endpoint("POST", "/runs/{id}/memory", body=MemoryBody, gives=MemoryShape)
async def write_memory(exchange: Exchange, body: MemoryBody) -> MemoryShape:
    """Write named values, all or none. Each is checked against its data contract."""
    await exchange.browse(lambda actor: memory.write(actor, exchange.id, entries(body.memory)))
    return await _memory(exchange)


@endpoint("GET", "/contracts", gives=ContractList)
async def list_contracts(exchange: Exchange) -> ContractList:
    """List the data contracts that a value in memory can have."""
    rows = DataContract.objects.order_by("name", "version")
    return {"contracts": await exchange.browse(lambda _: [row.source | {"version": row.version} for row in rows])}


@endpoint("POST", "/artifacts", gives=ArtifactShape, takes_file=True)
async def upload_artifact(exchange: Exchange) -> ArtifactShape:
    """Upload a file of up to 5 MB as the body, with its Content-Type. Give its `reference` to a tool as an argument."""
    await exchange.browse(lambda actor: actor)  # a stranger's file isn't read
    content, media_type = await exchange.raw_body(MAX_ARTIFACT), exchange.request.headers.get("content-type", "")
    stored = await exchange.browse(lambda actor: uploads.upload(actor, content, media_type))
    return {"reference": stored.reference, "sha256": stored.sha256, "type": stored.type, "size": stored.size}
