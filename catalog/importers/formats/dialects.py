"""Every dialect of schema that sources use, rewritten as self-contained JSON Schema 2020-12."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

from catalog.importers.formats.references import References
from catalog.importers.sources import Document, Unsupported, as_list, as_map, as_text
from catalog.schemas import Schema
from core import exactjson
from core.errors import TooLarge
from core.wording import shortened

MAX_DEFINITIONS = 500
MAX_SCHEMA_BYTES = 1024 * 1024
MAX_TOTAL_BYTES = 100 * 1024 * 1024

SPELLINGS = {
    "object": "object dict map hashmap",
    "array": "array list tuple set arraylist",
    "string": "string str char text",
    "integer": "integer int long",
    "number": "number float double decimal",
    "boolean": "boolean bool",
    "null": "null none nonetype",
}
TYPES = {spelling: name for name, spellings in SPELLINGS.items() for spelling in spellings.split()}
ONE_SCHEMA = {"items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"}
ONE_SCHEMA |= {"unevaluatedProperties", "unevaluatedItems"}
SCHEMA_LISTS = {"allOf", "anyOf", "oneOf", "prefixItems"}
SCHEMA_MAPS = {"properties", "patternProperties", "dependentSchemas"}
TEXTS = {"title", "description", "format", "contentMediaType", "contentEncoding"}
COUNTS = {f"{end}{what}" for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")}
BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
AS_THEY_ARE = {"const", "default", "uniqueItems", "dependentRequired", "deprecated", "readOnly", "writeOnly"}
NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?")
SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")


@dataclass
class _Piece:
    schema: Any = None
    size: int = 0
    references: dict[str, None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Budget:
    """Each tool gets its own copy of the definitions that it uses, so a small file can grow into a huge catalog."""

    def __init__(self) -> None:
        self._left = MAX_TOTAL_BYTES

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise TooLarge("With their references filled in, these tools' schemas pass 100 MB. Import a part of them.")


class Translator:
    """For the schemas of one document. Each definition is translated once, however many tools use it."""

    def __init__(self, references: References, budget: Budget) -> None:
        self._references, self._budget = references, budget
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()
        self._definitions: dict[str, _Piece] = {}

    def whole(self, schema: Document, notes: list[str]) -> Document:
        """The schema with the definitions that it reaches under `$defs`. Whatever had to be loosened is noted."""
        top = self._piece(schema)
        reached: dict[str, _Piece] = {}
        waiting, size = list(top.references), top.size
        while waiting and size <= MAX_SCHEMA_BYTES and len(reached) <= MAX_DEFINITIONS:
            if (reference := waiting.pop()) not in reached:
                if reference not in self._definitions:
                    self._definitions[reference] = self._piece(self._references.target(reference))
                piece = reached[reference] = self._definitions[reference]
                waiting += piece.references
                size += piece.size
        self._budget.spend(size)
        if size > MAX_SCHEMA_BYTES or len(reached) > MAX_DEFINITIONS:
            raise Unsupported(f"Its schema reaches more than 1 MB, or more than {MAX_DEFINITIONS} definitions.")
        notes += dict.fromkeys(note for piece in (top, *reached.values()) for note in piece.notes)
        definitions = {self._names[reference]: piece.schema for reference, piece in reached.items()}
        _ensure_grounded(definitions)
        return dict(top.schema | ({"$defs": dict(sorted(definitions.items()))} if definitions else {}))

    def _piece(self, node: Any) -> _Piece:
        piece = _Piece()
        piece.schema = self._schema(node, piece)
        piece.size = len(exactjson.encode(piece.schema))
        return piece

    def _schema(self, node: Any, piece: _Piece) -> Any:
        if isinstance(node, bool):
            return node
        given = _modern({"type": node} if isinstance(node, str) else as_map(node, "A schema"))
        schema: Document = {}
        for key, value in given.items():
            if value is None and key not in ("const", "default"):
                continue
            if key == "$ref":
                schema[key] = f"#/$defs/{self._name(value)}"
                piece.references[value] = None
            elif key in ONE_SCHEMA:
                schema[key] = self._schema(value, piece)
            elif key in SCHEMA_LISTS and value != []:
                schema[key] = [self._schema(member, piece) for member in as_list(value, f"`{key}`")]
            elif key in SCHEMA_MAPS:
                members = as_map(value or None, f"`{key}`")
                schema[key] = {name: self._schema(member, piece) for name, member in members.items()}
            elif key in TEXTS:
                schema[key] = as_text(value)
            elif key in COUNTS or key in BOUNDS:
                schema[key] = _unquoted(value)
            elif key in AS_THEY_ARE:
                schema[key] = value
            elif key == "type":
                schema |= _type(value, piece.notes)
            elif key == "pattern":
                schema |= _pattern(str(value), piece.notes)
        if choices := as_list(given.get("enum"), "`enum`"):
            schema["enum"] = [_as_type(choice, schema.get("type")) for choice in choices]
        if required := self._required(given):
            schema["required"] = required
        return _or_null(schema) if True in (given.get("nullable"), given.get("x-nullable")) else schema

    def _required(self, given: Document) -> list[str]:
        properties = {name: field for name, field in (given.get("properties") or {}).items() if isinstance(field, dict)}
        listed = given.get("required")
        names = [as_text(name) for name in listed] if isinstance(listed, list) else []
        names += [name for name, field in properties.items() if field.get("required") is True]
        # A read-only field is required of replies alone.
        return [name for name in dict.fromkeys(names) if not self._is_read_only(properties.get(name))]

    def _is_read_only(self, field: Document | None) -> bool:
        # A circle is left to `_ensure_grounded`, which names it.
        with suppress(Unsupported):
            return any(part.get("readOnly") is True for part in self._references.parts(field))
        return False

    def _name(self, reference: Any) -> str:
        self._references.target(reference)
        if reference not in self._names:
            stem = name = re.sub(r"[^A-Za-z0-9_.-]+", "_", reference.rpartition("/")[2]).strip("_") or "root"
            if name in self._taken:
                name = f"{stem}_{exactjson.fingerprint(reference)[:8]}"
            self._names[reference] = name
            self._taken.add(name)
        return self._names[reference]


def _ensure_grounded(definitions: Document) -> None:
    """A schema may hold itself in a field. One that simply is itself could never finish checking a value."""
    try:
        TopologicalSorter({name: set(_stands_for(schema)) for name, schema in definitions.items()}).prepare()
    except CycleError as error:
        raise Unsupported(f"The schema {error.args[1][0]} is defined as itself.") from None


def _stands_for(schema: Any) -> Iterator[str]:
    if isinstance(schema, list):
        for member in schema:
            yield from _stands_for(member)
    elif isinstance(schema, dict):
        if "$ref" in schema:
            yield schema["$ref"].removeprefix("#/$defs/")
        yield from _stands_for([schema[key] for key in SAME_VALUE if key in schema])


def _modern(given: Document) -> Document:
    """The keywords that earlier drafts and OpenAPI spell differently."""
    schema = dict(given)
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool):
            schema[exclusive] = schema.pop(bound, None) if schema[exclusive] else None
    if isinstance(schema.get("items"), list):
        schema["prefixItems"], schema["items"] = schema["items"], schema.get("additionalItems")
    for name, needs in as_map(schema.get("dependencies"), "`dependencies`").items():
        key = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
        schema[key] = as_map(schema.get(key), f"`{key}`") | {name: needs}
    if "discriminator" in schema and "oneOf" in schema and "anyOf" not in schema:
        schema["anyOf"] = schema.pop("oneOf")  # its choices may overlap, since a field's value picks among them
    return schema


def _type(given: Any, notes: list[str]) -> Document:
    spelt = [as_text(name).lower() or "null" for name in (given if isinstance(given, list) else [given])]
    names = [TYPES.get(name.partition("[")[0]) for name in spelt]
    if None in names or not names:
        if "any" not in spelt and given:
            notes.append(f"The type {shortened(', '.join(spelt), 60)} isn't known, so any value passes there.")
        return {}
    return {"type": list(dict.fromkeys(names)) if len(names) > 1 else names[0]}


def _pattern(pattern: str, notes: list[str]) -> Document:
    if _compiles(pattern):
        return {"pattern": pattern}
    notes.append(f"The pattern {shortened(pattern, 100)} can't be compiled, so it isn't enforced.")
    return {}


@lru_cache(maxsize=1000)
def _compiles(pattern: str) -> bool:
    try:
        Schema({"pattern": pattern})
    except ValueError:
        return False
    return True


def _unquoted(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) and NUMBER.fullmatch(value) else value


def _as_type(choice: Any, kind: Any) -> Any:
    """YAML reads unquoted text as a number or a truth, and Gemini quotes its numbers. No value would match either."""
    if kind == "string" and isinstance(choice, int | float):
        return exactjson.dumps(choice)
    return _unquoted(choice) if kind in ("integer", "number") else choice


def _or_null(schema: Document) -> Document:
    if schema.keys() & {"$ref", "const", *SAME_VALUE}:
        wording = {key: schema.pop(key) for key in ("title", "description") if key in schema}
        return wording | {"anyOf": [schema, {"type": "null"}]}
    if "type" in schema:
        types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        schema["type"] = list(dict.fromkeys([*types, "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
