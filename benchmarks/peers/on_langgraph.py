"""LangGraph at its quickest: the graph runs inside each request, and checkpoints before it answers."""

from typing import Any, TypedDict

import psycopg
import uvloop
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from benchmarks.peers import door

CONNECTIONS = 8  # a checkpointer makes one query at a time, so each graph gets its own


class Step(TypedDict, total=False):
    is_gated: bool
    arguments: dict[str, Any]
    approval: bool
    result: Any


async def first(step: Step) -> str:
    return "ask" if step["is_gated"] else "send"


async def ask(step: Step) -> Step:
    return {"approval": interrupt("May it run?")}


async def send(step: Step) -> Step:
    return {"result": await door.send(step["arguments"])}


class Graphs:
    def __init__(self, savers: list[AsyncPostgresSaver]) -> None:
        plan = StateGraph(Step).add_sequence([ask, send]).add_conditional_edges(START, first, ["ask", "send"])
        self._graphs = [plan.compile(checkpointer=saver) for saver in savers]
        self._reached: dict[str, Step] = {}

    async def propose(self, name: str, is_gated: bool, arguments: dict[str, Any]) -> None:
        await self._advance(name, {"is_gated": is_gated, "arguments": arguments})

    async def approve(self, name: str) -> None:
        await self._advance(name, Command(resume=True))

    async def finish(self, name: str) -> Any:
        return self._reached.pop(name)["result"]

    async def _advance(self, name: str, given: Any) -> None:
        graph = self._graphs[hash(name) % len(self._graphs)]
        self._reached[name] = await graph.ainvoke(given, {"configurable": {"thread_id": name}}, durability="sync")


async def main() -> None:
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": psycopg.rows.dict_row}
    connections = [await psycopg.AsyncConnection.connect(door.DATABASE_URL, **options) for _ in range(CONNECTIONS)]
    savers = [AsyncPostgresSaver(connection) for connection in connections]
    await savers[0].setup()
    await door.serve(Graphs(savers))


uvloop.run(main())
