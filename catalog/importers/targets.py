"""The service that an import is for: one that exists, or one that drafting will create."""

from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from catalog import credentials
from catalog.changes import publishing
from catalog.connectors import inspection
from catalog.importers.sources import Document, Place, Source
from catalog.models import Service
from catalog.spec.services import FOR_TOOLS, Kind, ServiceSpec
from catalog.spec.values import problems_in
from core import exactjson
from core.errors import Invalid

NOWHERE = "https://set-the-address.invalid"


@dataclass(frozen=True)
class Target:
    name: str
    url: str = ""
    command: str = ""

    def existing(self) -> Service | None:
        _checked({"name": self.name, "kind": "agent"})
        if (service := Service.objects.filter(name=self.name).first()) and (self.url or self.command):
            spec = service.spec
            if (self.url.rstrip("/"), self.command) != (spec.url.rstrip("/"), spec.command or ""):
                raise Invalid(f"{self.name} exists, as {spec.destination}, and an import doesn't change a service.")
        return service

    def new(self, source: Source) -> ServiceSpec:
        """The service to create. What a maintainer must still do to it is added to the source's notes."""
        if not source.is_http and not self.url and not self.command:
            source.notes.append(
                f"With no address given, the agent runs the tools of {self.name} itself, once Lastcall permits it. "
                "For Lastcall to call them on an MCP server, give the service that server's address and import again."
            )
            return _checked({"name": self.name, "kind": "agent"})
        if not source.is_http:
            return _checked(self._mcp_server)
        given = {"name": self.name, "kind": "http", "command": self.command or None}
        try:
            return _checked(given | {"url": self.url or ("" if "{" in source.url else source.url)})
        except Invalid:
            if self.url or self.command:
                raise
        said = f"gives its address only as {source.url}" if source.url else "gives no address"
        source.notes.append(f"The file {said}, so set the address of {self.name} before publishing.")
        return _checked(given | {"url": NOWHERE})

    def live_tools(self) -> bytes:
        """The MCP server's own list, as a file would hold it."""
        service = self.existing()
        if not service and not self.url and not self.command:
            raise Invalid(f"There is no service named {self.name}. Give a file, or an MCP server's address or command.")
        service = service or publishing.plan({"services": [self._mcp_server]}).services[0].service
        if service.spec.kind != Kind.MCP:
            raise Invalid(f"{self.name} is of kind {service.kind}. Only an MCP server can be asked for its tools.")
        return exactjson.encode({"tools": inspection.list_mcp_tools(service)})

    @property
    def _mcp_server(self) -> Document:
        return {"name": self.name, "kind": "mcp", "url": self.url or None, "command": self.command or None}


def lacking(service: ServiceSpec, wanted: dict[Place, str]) -> dict[Place, str]:
    """Those of the wanted credentials and tenants that the service could send, and doesn't have."""
    has = {_compared(place) for place, _ in credentials.places(service)} | {("tenant", name) for name in service.tenant}
    if service.auth or ("headers", "authorization") in has:
        has |= {("headers", "authorization"), ("auth", "basic"), ("auth", "bearer")}
    sendable = (place for place in wanted if service.kind == Kind.HTTP or place[0] in FOR_TOOLS)
    return {place: wanted[place] for place in sendable if _compared(place) not in has}


def _compared(place: Place) -> Place:
    part, name, *_ = place
    return part, name if part in FOR_TOOLS else name.lower()


def with_credentials(service: ServiceSpec, values: dict[Place, Any]) -> Document:
    document = service.written()
    for place, value in values.items():
        nested: Any = value
        for key in reversed(place):
            nested = {key: nested}
        document = exactjson.merged(document, nested)
    return document


def _checked(document: Document) -> ServiceSpec:
    try:
        return ServiceSpec.read(document)
    except ValidationError as error:
        raise Invalid(problems_in(error)[0].message) from None
