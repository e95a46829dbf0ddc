"""Making a call to whatever kind of service it is for."""

from catalog import credentials
from catalog.connectors.http import Http
from catalog.connectors.replies import Delivery, Reply
from catalog.connectors.requests import Outbound
from catalog.models import Service
from catalog.spec.tools import Repeat, ToolSpec


class Connectors:
    """Belongs to one event loop. It never touches the database."""

    def __init__(self) -> None:
        self._http = Http()

    async def close(self) -> None:
        await self._http.close()

    async def call(self, service: Service, tool: ToolSpec, request: Outbound) -> Reply:
        try:
            headers = credentials.reveal(service, "headers")
        except credentials.Unavailable as missing:
            return Reply(Delivery.UNSENT, str(missing))
        repeatable = tool.repeat != Repeat.UNSAFE
        return await self._http.send(service.spec.url, headers, request, timeout=tool.timeout, repeatable=repeatable)
