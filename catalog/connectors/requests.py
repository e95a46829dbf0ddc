"""Turning arguments into the exact request. It is pure, so intake can try it and the reviewer can see it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, unquote

from catalog.connectors import supplies
from catalog.connectors.parameters import Parameter
from catalog.connectors.scrubbing import REMOVED
from catalog.expressions import ExpressionError, Scope
from catalog.spec.positions import Position
from catalog.spec.services import Kind, ServiceSpec
from catalog.spec.shapes import PLACEHOLDER, Request, climbs
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.errors import Invalid
from core.wording import shortened

HIDDEN = "(not shown)"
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
    """Raises `Invalid`, naming the field, if these arguments can't be sent.

    `HIDDEN` stands for each of the service's values, so that no credential is here for a page or a record to keep.
    """
    for name, value in tool.fixed.items():
        if arguments.get(name, value) != value:
            raise Invalid(f"arguments.{name} is fixed for this tool, so leave it out.", field=f"arguments.{name}")
    arguments = arguments | tool.fixed
    if tool.request and tool.request.add:
        try:
            arguments = exactjson.merged(arguments, tool.request.add.mapping(scope))
        except ExpressionError as error:
            raise Invalid(f"The request can't be built from these arguments: {error}", field="arguments") from None
    if tool.from_service:
        supplies.ensure_left_out(tool, arguments)  # only now, as `add` can bring up what the agent nested
    if tool.key and tool.key.argument:
        arguments[tool.key.argument] = key
    if REMOVED.encode() in exactjson.encode(arguments):  # writing back what was read would overwrite the real value
        raise Invalid(f"The arguments hold {REMOVED}, which only stands for what a reply hid.", field="arguments")
    if tool.from_service:
        arguments = _with_values(arguments, dict.fromkeys(tool.supplied, HIDDEN))
    return _over_http(tool, tool.request, arguments, key) if tool.request else Outbound(arguments)


def filled(call: Outbound, tool: ToolSpec, values: Mapping[Position, Any]) -> Outbound:
    """The call with these of its service's values in it. Raises `Invalid` for one that can't go in its place."""
    arguments = _with_values(call.arguments, values)
    if not tool.request:
        return replace(call, arguments=arguments)
    whole = _over_http(tool, tool.request, arguments, key="")  # the call's own headers are kept, and its key with them
    is_a_file = tool.request.body in tool.artifacts
    return replace(call, arguments=arguments, target=whole.target, body=call.body if is_a_file else whole.body)


def _with_values(arguments: dict[str, Any], values: Mapping[Position, Any]) -> dict[str, Any]:
    arguments = dict(arguments)
    for (name, *below), value in values.items():
        if not below:
            arguments[name] = value
        elif isinstance(body := arguments.get(name, {}), dict):
            arguments[name] = body | {below[0]: value}
        else:
            raise Parameter(name, body).refusal("must be a map of fields, as the service adds one")
    return arguments


def _over_http(tool: ToolSpec, request: Request, arguments: dict[str, Any], key: str) -> Outbound:
    def parameter(name: str) -> Parameter:
        return Parameter(name, arguments.get(name), request.styles.get(name), tool.writes)

    path = PLACEHOLDER.sub(lambda match: parameter(match[1]).in_path(), request.path)
    if climbs(unquote(path)):  # an argument and the text beside it can make a step between them
        raise Invalid("With these arguments the address would have `.` or `..` as a step.", field="arguments")
    headers = {
        header: parameter(name).in_header()
        for header, name in request.headers.items()
        if arguments.get(name) is not None
    }
    if tool.key and tool.key.header:
        headers[tool.key.header] = key
    placed = request.placed
    rest = {name: value for name, value in arguments.items() if name not in placed}
    if request.body and rest:
        raise parameter(next(iter(rest))).refusal(f"has no place in the request, whose whole body is {request.body}")

    in_query = [*request.query.items(), *((name, name) for name in rest if not request.has_body)]
    query = _form((sent_as, parameter(name)) for sent_as, name in in_query) if in_query else ""
    body = None
    if request.has_body and (not request.body or request.body in arguments):
        headers["Content-Type"] = request.content_type or CONTENT_TYPES[tool.encoding]
        content = arguments[request.body] if request.body else rest
        if tool.encoding == "json":
            body = exactjson.encode(content)
        elif isinstance(content, dict):
            fields = (Parameter(name, value, request.styles.get(name), tool.writes) for name, value in content.items())
            body = _form((each.argument, each) for each in fields).encode()
        else:
            raise parameter(request.body or "").refusal("is sent as a form, so it must be a map of fields")
    return Outbound(arguments, request.method, f"{path}?{query}" if query else path, headers, body)


def _form(parameters: Iterable[tuple[str, Parameter]]) -> str:
    pairs: list[str] = []
    owners: dict[str, str] = {}
    parameters = list(parameters)
    # Even a name whose argument is absent is taken, or rules about that argument could be walked around.
    for sent_as, parameter in parameters:
        owners.setdefault(sent_as, parameter.argument)
    for sent_as, parameter in parameters:
        for name, text in parameter.in_form(sent_as):
            if (owner := owners.setdefault(name, parameter.argument)) != parameter.argument:
                raise parameter.refusal(f"would be sent under the same name as {shortened(owner, 100)}")
            pairs.append(f"{quote(name, safe='')}={text}")
    return "&".join(pairs)


def with_query(target: str, query: str) -> str:
    return f"{target}{'&' if '?' in target else '?'}{query}" if query else target


def with_tenant(call: Outbound, tool: ToolSpec, service: ServiceSpec) -> Outbound:
    """For showing: a tenant is no secret."""
    values = {position: service.tenant[position[-1]] for position in tool.supplied if position[-1] in service.tenant}
    return filled(call, tool, values) if values else call


def shown(call: Outbound, tool: ToolSpec, service: ServiceSpec, address: str) -> str:
    """The call as it is sent, with the names of the service's credentials and none of their values."""
    if not call.method:
        arguments = exactjson.dumps(call.arguments, indent=2)
        opening = f"tools/call {tool.remote_name or tool.name} on {address}\n\n" if service.kind == Kind.MCP else ""
        return opening + arguments
    target = with_query(call.target, "&".join(f"{quote(name, safe='')}={HIDDEN}" for name in service.query))
    hidden = [*service.headers, *(["Authorization"] if service.auth else [])]
    replaced = {name.lower() for name in hidden}
    lines = [
        f"{call.method} {address}{target}",
        *(f"{name}: {text}" for name, text in call.headers.items() if name.lower() not in replaced),
        *(f"{name}: {HIDDEN}" for name in hidden),
    ]
    return "\n".join([*lines, "", (call.body or b"").decode()]).rstrip("\n").replace(quote(HIDDEN), HIDDEN)
