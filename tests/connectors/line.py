"""The connectors by themselves, without actions."""

import asyncio

from catalog import credentials
from catalog.connectors import requests
from catalog.connectors.dialing import Connectors
from catalog.expressions import Scope
from catalog.models import Service
from catalog.spec.services import ServiceSpec
from catalog.spec.tools import ToolSpec


def service(**fields):
    source, secrets = credentials.sealed(ServiceSpec.read({"name": "shop"} | fields), None)
    return Service(name="shop", kind=source.get("kind", "http"), source=source, secrets=secrets)


class Line:
    """Keeps its connections and sessions from one call to the next, as a worker does."""

    def __enter__(self):
        async def connectors():
            return Connectors()

        self._runner = asyncio.Runner()
        self._connectors = self._runner.run(connectors())
        return self

    def __exit__(self, *exception):
        self._runner.run(self._connectors.close())
        self._runner.close()

    def calls(self, count, to, name="pay", arguments=None, **fields):
        """Side by side."""
        shape = {"request": {"method": "POST", "path": f"/{name}"}} if to.kind == "http" else {}
        tool = ToolSpec.read({"name": name, "service": to.name} | shape | fields)
        request = requests.build(tool, arguments or {}, Scope(), "K")

        async def together():
            return await asyncio.gather(*(self._connectors.call(to, tool, request) for _ in range(count)))

        return self._runner.run(together())

    def call(self, *args, **fields):
        return self.calls(1, *args, **fields)[0]
