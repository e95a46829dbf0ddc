"""A tool's schemas as MCP clients are given them. One that a client can't read spoils its whole list."""

from typing import Any

from core import exactjson

REASON, RUN = "lastcall_reason", "lastcall_run"
ADDED = {
    REASON: {"type": "string", "description": "Why you are making this call. A person who approves it reads this."},
    RUN: {"type": "string", "description": "The id from lastcall_begin_saga, if this call is one of its steps."},
}
STANDING = "lastcall"  # the one member of structured content that is Lastcall's word, and not the tool's
_STANDS = {
    "description": "The tool has given no result: this says how the call stands.",
    "required": [STANDING],
    "properties": {STANDING: {"type": "object"}},
}


def added_names(schema: dict[str, Any]) -> dict[str, str]:
    """What each added argument is called for this tool: nothing that its own schema mentions anywhere."""
    text, names = exactjson.dumps(schema), {}
    for name in ADDED:
        names[name] = name
        while f'"{names[name]}"' in text:
            names[name] += "_"
    return names


def for_input(schema: dict[str, Any], *, writes: bool) -> dict[str, Any]:
    # `true` and `false` are schemas too, but not to the TypeScript client.
    own: dict[str, Any] = {
        name: ({} if part else {"not": {}}) if isinstance(part, bool) else part
        for name, part in schema.get("properties", {}).items()
    }
    added = {called: ADDED[name] for name, called in added_names(schema).items() if writes or name == REASON}
    return schema | {"type": "object", "properties": own | added}


def for_output(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    """Clients refuse any reply but an error that doesn't fit this, so it has to admit "waiting" too.

    Before 2026 only an object could be declared. A schema with an `$id` of its own can't be moved, and is left out.
    """
    if schema is None or schema.get("type") != "object" or '"$id":"' in exactjson.dumps(schema):
        return None
    own = _moved(schema, "#/anyOf/0")
    dialect = {"$schema": own.pop("$schema")} if "$schema" in own else {}
    return dialect | {"type": "object", "anyOf": [own, _STANDS]}


def _moved(part: Any, to: str) -> Any:
    if isinstance(part, list):
        return [_moved(member, to) for member in part]
    if not isinstance(part, dict):
        return part
    moved = {key: _moved(member, to) for key, member in part.items()}
    if isinstance(pointer := part.get("$ref"), str) and pointer[:2] in ("#", "#/"):
        moved["$ref"] = to + pointer[1:]
    return moved
