"""DBOS at its quickest: an async workflow in the serving process, with no queue and no polling for its result."""

from typing import Any

import uvloop
from dbos import DBOS, SetWorkflowID

from benchmarks.peers import door

send = DBOS.step(name="send")(door.send)


@DBOS.workflow()
async def act(is_gated: bool, arguments: dict[str, Any]) -> Any:
    if not is_gated or await DBOS.recv_async(timeout_seconds=600):
        return await send(arguments)
    return None


class Workflows:
    def __init__(self) -> None:
        self._started: dict[str, Any] = {}

    async def propose(self, name: str, is_gated: bool, arguments: dict[str, Any]) -> None:
        with SetWorkflowID(name):
            self._started[name] = await DBOS.start_workflow_async(act, is_gated, arguments)

    async def approve(self, name: str) -> None:
        await DBOS.send_async(name, True)

    async def finish(self, name: str) -> Any:
        return await self._started.pop(name).get_result()


async def main() -> None:
    pool = {"pool_pre_ping": False, "pool_use_lifo": True, "connect_args": {"prepare_threshold": 1}}
    names = {"name": "peer", "application_version": "1", "executor_id": door.NUMBER}
    store = {"system_database_url": door.DATABASE_URL, "sys_db_pool_size": 40, "db_engine_kwargs": pool}
    DBOS(config=names | store | {"log_level": "ERROR", "enable_otlp": False})
    DBOS.launch()
    await door.serve(Workflows())


uvloop.run(main())
