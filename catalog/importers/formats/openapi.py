"""OpenAPI 3 and Swagger 2: the file as a whole, its servers, and each operation's place in it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from catalog.importers.formats.dialects import Budget, Translator
from catalog.importers.formats.parameters import Call
from catalog.importers.formats.references import References
from catalog.importers.guesses import withheld
from catalog.importers.sources import (
    Document,
    Operation,
    Skipped,
    Source,
    Unsupported,
    any_case,
    as_list,
    as_map,
    as_text,
    ensure_few_enough,
)
from catalog.spec.services import ServiceSpec
from catalog.spec.shapes import PLACEHOLDER
from core.wording import shortened

SENT = ("get", "head", "post", "put", "patch", "delete")
METHODS = (*SENT, "options", "trace", "query", "connect")


@dataclass
class _Entry:
    method: str
    path: str
    shared: Document  # what the path says for all of its methods
    own: Document
    servers: list[str]

    @property
    def route(self) -> str:
        return f"{self.method.upper()} {self.path}"

    @property
    def id(self) -> str:
        return as_text(self.own.get("operationid")) or self.route


def read(document: Document, service: ServiceSpec | None, address: str) -> Source:
    version = as_text(document.get("openapi") or document.get("swagger"))
    if version.partition(".")[0] not in ("2", "3"):
        raise Unsupported(f"Lastcall reads OpenAPI 3 and Swagger 2.0, and this file gives its version as {version!r}.")
    source = Source("Swagger 2.0" if version[0] == "2" else f"OpenAPI {version[:3]}", is_http=True)
    references = References(document | {key: document.get(key.lower()) for key in ("$defs", "securityDefinitions")})
    entries = list(_entries(document, references, source))
    ensure_few_enough(len(entries) + len(source.skipped))

    usage = Counter(server for entry in entries for server in entry.servers)
    address = (service.url if service else address).rstrip("/")
    source.url = address if address in usage else max(usage, key=usage.__getitem__, default="")
    if not address:
        source.notes += _about_the_address(document, source.url, list(usage))
    schemes = as_map(document.get("components"), "`components`").get("securitySchemes")
    schemes = as_map(schemes or document.get("securitydefinitions"), "The security schemes")
    credentials = withheld.Credentials(schemes, references, service)
    translator = Translator(references, Budget())
    for entry in entries:
        try:
            operation = _described(entry, references)
            call = Call(operation, _path(entry, source.url), references, credentials)
            call.add_parameters(entry.shared.get("parameters"), entry.own.get("parameters"))
            call.add_body(entry.own.get("requestbody"), entry.own.get("consumes", document.get("consumes")))
            call.finish(translator)
            source.operations.append(operation)
        except Unsupported as problem:
            source.skipped.append(Skipped(entry.id, str(problem)))
    credentials.note_doubts(len(source.operations))
    source.credentials = credentials.wanted
    return source


def _entries(document: Document, references: References, source: Source) -> Iterator[_Entry]:
    everywhere = _servers(document) or [_swagger_server(document)]
    for path, item in as_map(document.get("paths"), "`paths`").items():
        if path.startswith("x-"):
            continue
        try:
            shared = any_case(references.followed(item, "A path"))
        except Unsupported as problem:
            source.skipped.append(Skipped(path, str(problem)))
            continue
        for method in (key for key in shared if key in METHODS):
            try:
                own = any_case(references.followed(shared[method], "An operation"))
                yield _Entry(method, path, shared, own, _servers(own) or _servers(shared) or everywhere)
            except Unsupported as problem:
                source.skipped.append(Skipped(f"{method.upper()} {path}", str(problem)))
    for key in ("webhooks", "x-webhooks"):
        for name in as_map(document.get(key), f"`{key}`"):
            source.skipped.append(Skipped(name, "It is a webhook: the API sends it, so there is nothing to call."))
    for path in as_map(document.get("x-ms-paths"), "`x-ms-paths`"):
        source.skipped.append(Skipped(path, "It is under `x-ms-paths`, which isn't part of OpenAPI."))


def _about_the_address(document: Document, chosen: str, named: list[str]) -> Iterator[str]:
    """Credentials and calls will go there, so a guess is pointed out."""
    for server in (as_map(server, "A server") for server in as_list(document.get("servers"), "`servers`")):
        if (template := as_text(server.get("url")).rstrip("/")) != chosen == _server(server):
            yield f"The file's address is {template}, filled in here with its defaults. Check that it is yours."
    if others := [server for server in named if server != chosen]:
        yield f"The file also names {shortened(', '.join(others))}. To use another address, give it."


def _servers(holder: Document) -> list[str]:
    return [_server(as_map(server, "A server")) for server in as_list(holder.get("servers"), "`servers`")]


def _server(server: Document) -> str:
    url = as_text(server.get("url"))
    for name, variable in as_map(server.get("variables"), "A server's `variables`").items():
        if default := as_text(as_map(variable, "A server's variable").get("default")):
            url = url.replace(f"{{{name}}}", default)
    return url.rstrip("/")


def _swagger_server(document: Document) -> str:
    schemes = [as_text(scheme).lower() for scheme in as_list(document.get("schemes"), "`schemes`")]
    scheme = "http" if "http" in schemes and "https" not in schemes else "https"
    host, base = as_text(document.get("host")), as_text(document.get("basepath")).strip("/")
    return f"{f'{scheme}://{host}' if host else ''}/{base}".rstrip("/")


def _path(entry: _Entry, base: str) -> str:
    """The path below the service's address."""
    server = base if base in entry.servers else entry.servers[0]
    if not f"{server}/".startswith(f"{base}/"):
        raise Unsupported(f"It is served from {server}. Import the file again, for a service with that address.")
    if "?" in entry.path:
        raise Unsupported("Its path holds a query, which OpenAPI doesn't allow. Declare that as a parameter.")
    # A fragment is never sent. Files use one to describe two operations at one path.
    path = f"{server.removeprefix(base)}/{entry.path.partition('#')[0].removeprefix('/')}"
    pieces = PLACEHOLDER.split(path)
    return "".join(f"{{{p}}}" if i % 2 else quote(p, safe="/%!$&'()*+,;=:@") for i, p in enumerate(pieces))


def _described(entry: _Entry, references: References) -> Operation:
    if entry.method not in SENT:
        raise Unsupported(f"Lastcall doesn't send {entry.method.upper()} requests.")
    operation = Operation(entry.id, {}, route=entry.route, reply=_reply(entry.own.get("responses"), references))
    summary, details = (as_text(entry.own.get(key) or entry.shared.get(key)) for key in ("summary", "description"))
    if description := details if details.startswith(summary.rstrip(".")) else f"{summary}\n\n{details}".strip():
        operation.document["description"] = description
    if isinstance(is_consequential := entry.own.get("x-openai-isconsequential"), bool):
        operation.hints["isConsequential"] = is_consequential
    if entry.own.get("deprecated") is True:
        operation.notes.append("The source marks it as deprecated.")
    return operation


def _reply(responses: Any, references: References) -> dict[str, str] | None:
    try:
        for status, response in as_map(responses, "`responses`").items():
            if re.fullmatch(r"2..", status):
                found = references.followed(response, "A response")
                media = (body for kind, body in as_map(found.get("content"), "`content`").items() if "json" in kind)
                return references.fields(as_map(next(media, found), "A response").get("schema"))
    except Unsupported:  # a reply only informs suggestions
        pass
    return None
