"""The values that a service gives to the tools that name them in `from_service`.

The service says where each credential goes, not the tool. Otherwise whoever may edit a tool could put one in a field
that the destination stores, and read it back.
"""

import re
from collections.abc import Iterator
from typing import Any

from catalog.spec.positions import Position
from catalog.spec.services import ServiceSpec
from catalog.spec.shapes import PLACEHOLDER, Request, Style
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.errors import Invalid

Place = tuple[str, str]  # one of a service's maps, and a key in it


class Unsupplied(Exception):
    """The service has no value that it may give. The message says what to do about that."""


def credential_place(position: Position, path: str) -> Place:
    """Where a service keeps the credential for this argument of a tool that has this path."""
    name = position[-1]
    start, placeholder, _ = path.partition(f"{{{name}}}")
    return ("path", start + placeholder) if placeholder and len(position) == 1 else ("arguments", name)


def place_of(position: Position, tool: ToolSpec, service: ServiceSpec) -> Place:
    """Raises `Unsupplied`."""
    name, request = position[-1], tool.request
    if name in service.tenant:
        return "tenant", name
    part, key = credential_place(position, request.path if request else "")
    if key not in getattr(service, part):
        raise Unsupplied(
            f"{service.name} has no value for {name}. Edit {service.name}, and give it as {name} under `tenant`, "
            f"or as {key} under `{part}` if it is a credential."
        )
    if request and _goes_elsewhere(position, request):
        raise Unsupplied(f"{name} is a credential, so it is sent once, and only under its own name.")
    return part, key


def _goes_elsewhere(position: Position, request: Request) -> bool:
    name, is_in_the_body = position[0], len(position) > 1
    in_query = [sent_as for sent_as, argument in request.query.items() if argument == name]
    times = PLACEHOLDER.findall(request.path).count(name) + len(in_query) + is_in_the_body
    return times > 1 or any(sent_as != name for sent_as in in_query)


def values(tool: ToolSpec, service: ServiceSpec, credentials: dict[Place, str]) -> dict[Position, Any]:
    """Raises `Unsupplied`, as an action can outlive the value that its version was published with."""
    held = credentials | {("tenant", name): value for name, value in service.tenant.items()}
    return {position: held[place_of(position, tool, service)] for position in tool.supplied}


def ensure_left_out(tool: ToolSpec, arguments: dict[str, Any]) -> None:
    """Raises `Invalid` for an argument that the destination might read in place of one of the service's values."""
    for position in _sent_by_name(tool.request, arguments):
        if is_rival(position, tool):
            place = exactjson.field_name(("arguments", *position))
            raise Invalid(f"{place} is set by the service, so leave it out.", field=place)


def is_rival(position: Position, tool: ToolSpec) -> bool:
    """Many servers pool the path, the query and the body, so a namesake in another of them has to be declared."""
    namesakes = [own for own in tool.supplied if is_read_as(position[-1], own[-1])]
    if any(own[:-1] == position[:-1] for own in namesakes):
        return True
    return bool(namesakes) and not _is_declared(position, tool)


def is_read_as(given: str, name: str) -> bool:
    """Some servers read TENANT_ID, tenantId, tenant.id or tenant_id[] as tenant_id."""
    return _letters(name) in (_letters(given), _letters(given.partition("[")[0]))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _sent_by_name(request: Request | None, arguments: dict[str, Any], above: Position = ()) -> Iterator[Position]:
    """Where each value is that arrives as a parameter, or as a field of the body itself."""
    for name, value in arguments.items():
        yield (*above, name)
        if request and isinstance(value, dict):
            if request.styles.get(name) == Style.FLAT:
                yield from ((*above, name, key) for key in value)
            elif name == request.body and not above:
                yield from _sent_by_name(request, value, (name,))


def _is_declared(position: Position, tool: ToolSpec) -> bool:
    schema: Any = tool.input_schema.document if tool.input_schema else None
    for name in position:
        schema = schema.get("properties", {}).get(name) if isinstance(schema, dict) else None
    return schema is not None
