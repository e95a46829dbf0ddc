"""Turning arguments into the exact request. It is pure, so intake can try it and the reviewer can see it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

from catalog.expressions import ExpressionError, Scope
from catalog.spec.shapes import PLACEHOLDER, Request
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.errors import Invalid

WITHOUT_BODY = ("GET", "HEAD", "DELETE")
CONTENT_TYPES = {"json": "application/json", "form": "application/x-www-form-urlencoded"}


@dataclass(frozen=True, slots=True)
class Outbound:
    """A call without its address and credentials. Only `arguments` is set unless the tool is an HTTP one."""

    arguments: dict[str, Any]
    method: str = ""
    target: str = ""  # path and query, already encoded
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None


def build(tool: ToolSpec, arguments: dict[str, Any], scope: Scope, key: str) -> Outbound:
    """Raises `Invalid`, naming the field, if these arguments can't be sent."""
    for name, value in tool.fixed.items():
        if arguments.get(name, value) != value:
            raise Invalid(f"arguments.{name} is fixed for this tool, so leave it out.", field=f"arguments.{name}")
    arguments = arguments | tool.fixed
    if tool.request and tool.request.add:
        try:
            arguments = exactjson.merged(arguments, tool.request.add.mapping(scope))
        except ExpressionError as error:
            raise Invalid(f"The request can't be built from these arguments: {error}", field="arguments") from None
    if tool.key and tool.key.argument:
        arguments[tool.key.argument] = key
    if not tool.request:
        return Outbound(arguments)

    headers = {tool.key.header: key} if tool.key and tool.key.header else {}
    path, in_path = _path(tool.request, arguments)
    rest = {name: value for name, value in arguments.items() if name not in in_path}
    if tool.request.method in WITHOUT_BODY:
        query = _form(rest, tool)
        return Outbound(arguments, tool.request.method, f"{path}?{query}" if query else path, headers)
    headers["Content-Type"] = CONTENT_TYPES[tool.encoding]
    body = exactjson.encode(rest) if tool.encoding == "json" else _form(rest, tool).encode()
    return Outbound(arguments, tool.request.method, path, headers, body)


def _path(request: Request, arguments: dict[str, Any]) -> tuple[str, list[str]]:
    used: list[str] = []

    def fill(match: re.Match[str]) -> str:
        used.append(name := match[1])
        value, place = arguments.get(name), f"arguments.{name}"
        if value is None or value == "":
            raise Invalid(f"{place} is required, as it is part of the address.", field=place)
        # Servers resolve dots even when they are percent-encoded, and many decode a slash before they do.
        if isinstance(value, dict | list) or {".", ".."} & set(re.split(r"[/\\]", _text(value))):
            raise Invalid(f"{place} is part of the address, so it must be text or a number, without `..`.", field=place)
        return quote(_text(value), safe="")

    return PLACEHOLDER.sub(fill, request.path), used


def _text(value: Any) -> str:
    return value if isinstance(value, str) else exactjson.dumps(value)


def _form(values: dict[str, Any], tool: ToolSpec) -> str:
    for name, value in values.items() if tool.writes else ():
        # It would vanish, and "delete these: none" would arrive as "delete", with no filter.
        if value in ([], {}):
            place = f"arguments.{name}"
            raise Invalid(f"{place} is empty, which a query or a form can't say. Fill it or leave it out.", field=place)
    return urlencode([pair for name, value in values.items() for pair in _pairs(name, value)], quote_via=quote)


def _pairs(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """A list of plain values repeats its name; anything deeper uses brackets, as in a[b][0]=1. Null is left out."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _pairs(f"{name}[{key}]", member)
    elif isinstance(value, list):
        flat = "[" not in name and not any(isinstance(member, dict | list) for member in value)
        for index, member in enumerate(value):
            yield from _pairs(name if flat else f"{name}[{index}]", member)
    elif value is not None:
        yield name, _text(value)
