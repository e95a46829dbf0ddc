"""Lists of tools: an MCP server's, and the function definitions that are given to a model."""

from collections.abc import Iterator
from typing import Any

from catalog.importers.formats.dialects import Budget, Translator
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
from core.wording import shortened

ENVELOPES = ("result", "tools", "functions", "functiondeclarations", "function_declarations")
INPUTS = ("inputschema", "input_schema", "parameters", "parametersjsonschema", "parameters_json_schema", "arguments")
HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint")
UNKNOWN = (
    "This isn't a format that Lastcall imports. It reads OpenAPI (a file with `openapi` or `swagger` at its top), "
    "MCP tool lists, and OpenAI and Anthropic function definitions (a list, or a map with `tools`)."
)


def read(document: Any) -> Source:
    if isinstance(document, dict) and "services" in document:
        raise Unsupported("This is a Lastcall catalog. Publish it with `lastcall catalog apply`.")
    source, budget = Source("a list of tools"), Budget()
    entries = list(_entries(document, source))
    ensure_few_enough(len(entries))
    if entries and not any(_name(entry) for entry in entries):
        raise Unsupported(UNKNOWN)
    for number, entry in enumerate(entries, 1):
        try:
            source.operations.append(_operation(entry, budget))
        except Unsupported as problem:
            source.skipped.append(Skipped(_name(entry) or f"entry {number}", str(problem)))
    return source


def _entries(node: Any, source: Source) -> Iterator[Document]:
    if isinstance(node, list):
        ensure_few_enough(len(node))
        for member in node:
            yield from _entries(member, source)
        return
    entry = any_case(node) if isinstance(node, dict) else {}
    if "jsonrpc" in entry and isinstance(error := entry.get("error"), dict):
        raise Unsupported(f"This is a server's error, not its tools: {shortened(as_text(error.get('message')))}")
    if entry.get("nextcursor"):
        source.notes = ["This list ends in a cursor, so the server may have more tools. A live import reads them all."]
    if envelope := next((key for key in ENVELOPES if isinstance(entry.get(key), dict | list)), None):
        yield from _entries(entry[envelope], source)
    else:
        yield any_case(entry["function"]) if isinstance(entry.get("function"), dict) else entry


def _name(entry: Document) -> str:
    return as_text(entry.get("name"))


def _operation(entry: Document, budget: Budget) -> Operation:
    given = next((entry[key] for key in INPUTS if entry.get(key) is not None), None)
    if given is None and (kind := as_text(entry.get("type"))).lower() not in ("", "function"):
        raise Unsupported(f"It is a tool of the model's provider ({shortened(kind, 60)}), with no schema to import.")
    if not _name(entry):
        raise Unsupported("It has no `name`.")
    annotations = any_case(as_map(entry.get("annotations"), "`annotations`"))
    operation = Operation(_name(entry), {})
    operation.hints = {hint: said for hint in HINTS if isinstance(said := annotations.get(hint.lower()), bool)}
    if description := as_text(entry.get("description") or entry.get("title") or annotations.get("title")):
        operation.document["description"] = description

    schema = _listed(given) if isinstance(given, list) else as_map(given, "Its input schema")
    if schema:
        operation.document["input_schema"] = _arguments(schema, budget, operation)
    else:
        operation.notes.append("The source doesn't describe its arguments, so any are accepted.")
    # MCP obliges a server to keep to its output schema. Other formats only illustrate a reply.
    if promised := as_map(entry.get("outputschema"), "Its output schema"):
        operation.document["output_schema"] = Translator(References(promised), budget).whole(promised, operation.notes)
    if isinstance(reply := promised or entry.get("response"), dict):
        operation.reply = References(reply).fields(reply)
    return operation


def _listed(arguments: list[Any]) -> Document:
    """Docker's registry lists arguments one by one, as {name, type, desc, optional}."""
    fields = {}
    for argument in (any_case(as_map(member, "An argument")) for member in as_list(arguments, "Its arguments")):
        if not _name(argument):
            raise Unsupported("One of its arguments has no `name`.")
        is_required = argument.get("required", not argument.get("optional"))
        fields[_name(argument)] = {"description": argument.get("desc")} | argument | {"required": is_required}
    return {"type": "object", "properties": fields} if fields else {}


def _arguments(given: Document, budget: Budget, operation: Operation) -> Document:
    references = References(given)
    top = references.followed(given, "Its input schema")
    if top and all(isinstance(member, dict) and "type" in member for member in top.values()):
        top = top if top.keys() & {"properties", "$defs", "definitions"} else {"properties": top}
    schema = Translator(references, budget).whole(top, operation.notes)
    if "object" not in schema.setdefault("type", "object"):
        raise Unsupported(f"Its input is of type {schema['type']}, and a tool's arguments must be an object.")
    return withheld.without_key_argument(schema, operation)
