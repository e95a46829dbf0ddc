"""What can be proved about two JSON Schemas, and where they part."""

import re
from collections.abc import Iterable
from typing import Any

import jsonschema_rs
from jsonschema_rs.canonical import Containment, Satisfiability

from core import exactjson
from core.wording import shortened

Document = dict[str, Any]

NOTHING: Document = {"not": {}}
DEFINITIONS = ("$defs", "definitions")
ROOT_KEYS = ("$schema", *DEFINITIONS)
ANNOTATIONS = {"title", "description", "examples", "default", "deprecated", "$comment", *ROOT_KEYS}
MOST_HOPS = 20
REFERS_ELSEWHERE = re.compile(r'"\$(?:ref|dynamicRef|recursiveRef)":(?!"#/(?:\$defs|definitions)/)')


def covers(wide: Document, narrow: Document) -> bool | None:
    """Whether `wide` admits all that `narrow` does, or None if that can't be told."""
    try:
        answer = _canonical(wide).covers(_canonical(narrow))
    except ValueError:
        return None
    return True if answer == Containment.YES else False if answer == Containment.NO else None


def are_disjoint(one: Document, other: Document) -> bool:
    """Whether provably no value meets both."""
    try:
        return bool(_canonical(one).intersect(_canonical(other)).satisfiability() == Satisfiability.NO)
    except ValueError:
        return False


def _canonical(document: Document) -> Any:
    return jsonschema_rs.canonicalize(document, offline=True)


def resolved(schema: Document) -> Document:
    """The schema that this one refers to, standing by itself. It admits at least as much."""
    for _ in range(MOST_HOPS):
        if "$ref" not in schema:
            return schema
        steps = str(schema["$ref"]).split("/")
        is_local = len(steps) == 3 and steps[0] == "#" and steps[1] in DEFINITIONS
        schema = standalone(schema.get(steps[1], {}).get(steps[2]) if is_local else None, schema)
    return {}


def standalone(part: Any, root: Document) -> Document:
    """A part of a schema, with the definitions that it may refer to. One that refers elsewhere admits anything."""
    if not isinstance(part, dict):
        return NOTHING if part is False else {}
    whole = part | {key: root[key] for key in ROOT_KEYS if key in root}
    return whole if is_self_contained(whole) else {}


def is_self_contained(schema: Document) -> bool:
    """Whether it refers only to its definitions, so that a part of it means the same when it is lifted out."""
    return not REFERS_ELSEWHERE.search(exactjson.dumps(schema))


def member(schema: Document, name: str) -> Document:
    """A schema that the field meets, if it is there."""
    schema = resolved(schema)
    others = None if "patternProperties" in schema else schema.get("additionalProperties")
    return standalone(schema.get("properties", {}).get(name, others), schema)


def items(schema: Document) -> Document:
    schema = resolved(schema)
    return {} if "prefixItems" in schema else standalone(schema.get("items"), schema)


def at(schema: Document, path: Iterable[str]) -> tuple[Document, bool]:
    """A schema for the value at a path, and whether that is sure to be there."""
    is_there = True
    for name in path:
        holder = resolved(schema)
        # `required` says nothing of a value that isn't an object, such as a null.
        is_there &= holder.get("type") == "object" and name in holder.get("required", ())
        schema = member(schema, name)
    return schema, is_there


def without_news(wide: Any, narrow: Any) -> Any:
    """`wide` without the fields that `narrow` doesn't declare."""
    if not (isinstance(wide, dict) and isinstance(narrow, dict)):
        return wide
    wide, known = dict(wide), narrow.get("properties", {})
    if "properties" in wide:
        shared = (name for name in wide["properties"] if name in known)
        wide["properties"] = {name: without_news(wide["properties"][name], known[name]) for name in shared}
    for key in DEFINITIONS:
        if isinstance(wide.get(key), dict) and isinstance(narrow.get(key), dict):
            wide[key] = {name: without_news(part, narrow[key].get(name)) for name, part in wide[key].items()}
    if "items" in wide:
        wide["items"] = without_news(wide["items"], narrow.get("items"))
    return wide


def parting(wide: Document, narrow: Document, place: str, above: tuple[Document, ...] = ()) -> tuple[str, str]:
    """A place where `wide` asks for more than `narrow` does, and what it asks for there."""
    wide, narrow = resolved(wide), resolved(narrow)
    for name in wide.get("required", ()):
        if name not in narrow.get("required", ()):
            return f"{place}.{name}", "required"
    below = [(f"{place}.{name}", member(wide, name), member(narrow, name)) for name in narrow.get("properties", ())]
    for inner, asked, given in [*below, (f"{place}[]", items(wide), items(narrow))]:
        if (
            asked != given
            and resolved(asked) not in (*above, wide)
            and covers(without_news(asked, given), given) is False
        ):
            return (inner, "not allowed") if asked == NOTHING else parting(asked, given, inner, (*above, wide))
    keys = [key for key in wide if key not in {*ANNOTATIONS, "properties"} and wide[key] != narrow.get(key)]
    return place, shortened(", ".join(f"{key}: {exactjson.dumps(wide[key])}" for key in keys), 200) or "narrower"
