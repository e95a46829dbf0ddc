"""Whether a tool can be called on its service in the way that it says."""

from collections.abc import Iterator
from datetime import timedelta

from catalog.compatibility import syntax
from catalog.connectors import supplies
from catalog.schemas import Caution, Problem
from catalog.spec.positions import Position
from catalog.spec.services import Kind, ServiceSpec
from catalog.spec.shapes import PLACEHOLDER, Request, folded, is_reserved
from catalog.spec.tools import ToolSpec
from core.wording import suggestion

LONGEST_CALL = timedelta(minutes=15)


def against_service(tool: ToolSpec, service: ServiceSpec) -> Iterator[Problem]:
    yield from against_kind(tool, service.kind)
    yield from _of_supplies(tool, service)
    taken = set(map(folded, service.headers))
    if tool.key and tool.key.header and folded(tool.key.header) in taken:
        yield Problem("key.header", f"{service.name} sets {tool.key.header} itself, so the key would never arrive.")
    if not tool.request:
        return
    for name in tool.request.headers:
        if folded(name) in taken:
            yield Problem("request.headers", f"{service.name} sets {name} itself, so no argument may.")
    for name in tool.request.query:
        if name.lower() in map(str.lower, service.query):
            yield Problem("request.query", f"{service.name} sets {name} itself, so no argument may.")


def _of_supplies(tool: ToolSpec, service: ServiceSpec) -> Iterator[Problem]:
    if tool.from_service and not service.kind.is_called:
        yield Problem("from_service", f"Lastcall never calls {service.name}, so it gives it no values. Use `fixed`.")
        return
    request = tool.request
    declared = tool.input_schema.document.get("properties", {}) if tool.input_schema else {}
    taken = {name: name for name in (*declared, *PLACEHOLDER.findall(request.path if request else ""))}
    if request and isinstance(body := declared.get(request.body), dict):
        taken |= {f"{request.body}.{name}": name for name in body.get("properties", {})}
    for listed in sorted(taken.keys() - {*tool.from_service, *tool.fixed}):
        if any(supplies.is_read_as(taken[listed], name) for name in (*service.tenant, *service.arguments)):
            advice = f"To use the value that {service.name} has, list it."
            yield Caution("from_service", f"The agent chooses {listed}. {advice}")
    added = syntax.entries(syntax.read(request.add.source)) if tool.from_service and request and request.add else None
    for name in added or ():
        if (name,) in tool.supplied:
            yield Problem("request.add", f"{name} is set by the service, so leave it out.")
    others = {*tool.fixed, *tool.artifacts, tool.key and tool.key.argument}
    for position in tool.supplied:
        name = position[0]
        if name in others:
            yield Problem("from_service", f"{name} is already fixed, a file or the key.")
        elif request and (name in request.headers.values() or position == (request.body,)):
            yield Problem("from_service", f"{name} is a header or the whole body. A service sets `headers` itself.")
        if lack := _lack(position, tool, service):
            yield Problem("from_service", lack)
        elif (sandbox := service.as_sandbox()) and _lack(position, tool, sandbox):
            yield Caution("from_service", f"A test run needs the sandbox to have its own value for {position[-1]}.")


def _lack(position: Position, tool: ToolSpec, service: ServiceSpec) -> str:
    try:
        supplies.place_of(position, tool, service)
    except supplies.Unsupplied as lack:
        return str(lack)
    return ""


def against_kind(tool: ToolSpec, kind: Kind) -> Iterator[Problem]:
    if kind == Kind.HTTP and not tool.request:
        yield Problem("request", "A tool of an HTTP service needs a request, such as {method: POST, path: /refunds}.")
    if kind != Kind.HTTP and tool.request:
        yield Problem("request", f"Only a tool of an HTTP service has a request, and {tool.service} is {kind}.")
    if kind != Kind.MCP and tool.remote_name:
        yield Problem("remote_name", f"Only a tool of an MCP server has one, and {tool.service} is {kind}.")
    if tool.key and tool.key.header:
        if kind != Kind.HTTP:
            yield Problem("key.header", f"A call to {tool.service} has no headers, so put the key in an `argument`.")
        elif is_reserved(tool.key.header):
            yield Problem("key.header", f"{tool.key.header} means something else, so it can't carry the key.")
    if kind.is_called and tool.timeout > LONGEST_CALL:
        yield Problem("timeout", "A call can take at most 15m. For slower work, use `outcomes.pending_when`.")
    if kind == Kind.HTTP and tool.request:
        yield from _of_the_request(tool, tool.request)


def _of_the_request(tool: ToolSpec, request: Request) -> Iterator[Problem]:
    if tool.key and tool.key.header and folded(tool.key.header) in map(folded, request.headers):
        yield Problem("request.headers", f"{tool.key.header} carries Lastcall's own key, so no argument may set it.")
    if request.content_type and tool.encoding != "json":
        yield Problem("request.content_type", "This names a JSON media type, but `encoding` is form.")
    if request.has_body and tool.encoding == "json":
        for name in sorted(request.styles.keys() - (request.placed - {request.body})):
            yield Problem("request.styles", f"{name} goes in a JSON body, where a style would do nothing.")
    own = [*tool.fixed, *(position[0] for position in tool.supplied)]
    own += [tool.key.argument] if tool.key and tool.key.argument else []
    if request.body:
        for name in sorted(set(own) - request.placed):
            yield Problem("request.body", f"{request.body} is the whole body, so {name} needs another place.")
    declared = tool.input_schema.document.get("properties") if tool.input_schema else None
    if not declared or request.add:  # then any argument may turn up
        return
    known = {*declared, *own}
    named = {"query": request.query.values(), "headers": request.headers.values(), "body": [request.body]}
    for key, arguments in named.items():
        for name in filter(None, arguments):
            if name not in known:
                yield Problem(f"request.{key}", f"The input schema has no {name}.{suggestion(name, known)}")
    if not request.body:
        for name in sorted(request.styles.keys() - known):
            yield Problem("request.styles", f"The input schema has no {name}.{suggestion(name, known)}")
