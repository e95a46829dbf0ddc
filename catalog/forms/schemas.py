"""Reading a JSON Schema for what a form needs from it. Judging a value is left to `catalog.schemas`."""

import re
from typing import Any

from core import exactjson

SNAKE_CASE = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
MOST_REFERENCES = 8


def label_for(name: str) -> str:
    """`order_id` reads "Order id". Any name that could pass for such a label is quoted, so no two look alike."""
    if SNAKE_CASE.fullmatch(name):
        return name.replace("_", " ").capitalize()
    return name if name.isascii() and name.isalnum() and name[0].islower() else exactjson.dumps(name)


def titles_in(schema: dict[str, Any]) -> dict[str, str]:
    """The labels that a schema gives its own properties."""
    titles = {name: resolved(part, schema).get("title") for name, part in schema.get("properties", {}).items()}
    return {name: title for name, title in titles.items() if isinstance(title, str) and title}


def resolved(schema: Any, root: dict[str, Any]) -> dict[str, Any]:
    """A schema with local references followed, and "this or null" read as "this"."""
    for _ in range(MOST_REFERENCES):
        if not isinstance(schema, dict):
            break
        choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
        if str(schema.get("$ref")).startswith("#/"):
            keyword, target = "$ref", exactjson.pointed_at(root, schema["$ref"])
        elif len(choices) == 1 and isinstance(choices[0], dict):
            keyword, target = "anyOf", choices[0]
        else:
            return schema
        beside = {name: value for name, value in schema.items() if name != keyword}
        schema = target | beside if isinstance(target, dict) else beside
    return {}


def type_of(schema: dict[str, Any]) -> str:
    """The one type that a schema allows besides null, or "" if it isn't that simple."""
    given = schema.get("type", "object" if "properties" in schema else [])
    types = [given] if isinstance(given, str) else [name for name in given if name != "null"]
    return types[0] if len(types) == 1 else ""
