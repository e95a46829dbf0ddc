"""Where a value is among a tool's arguments, and a schema that leaves it out."""

from collections.abc import Iterable
from typing import Any

Position = tuple[str, ...]  # an argument, or the argument that is the whole body and one of its fields


def without(schema: dict[str, Any], name: str, *below: str) -> dict[str, Any]:
    """An object's schema without one of its properties, or without a property of that one."""
    properties = dict(schema.get("properties", {}))
    if below:
        if not isinstance(properties.get(name), dict):
            return schema
        return schema | {"properties": properties | {name: without(properties[name], *below)}}
    properties.pop(name, None)
    rest = schema | {"properties": properties}
    required = [key for key in rest.pop("required", ()) if key != name]
    return rest | {"required": required} if required else rest


def without_all(schema: dict[str, Any], positions: Iterable[Position]) -> dict[str, Any]:
    for position in positions:
        schema = without(schema, *position)
    return schema
