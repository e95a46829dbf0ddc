"""Following `$ref` within one document. Nothing outside it is ever opened."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from catalog.importers.sources import Document, Unsupported, as_list, as_map
from core import exactjson
from core.wording import shortened

LONGEST_CHAIN = 32
MAX_PARTS = 200


def _overlaid(target: Document, beside: Document) -> Document:
    """A schema beside a `$ref` holds as well as its target, so neither loses its fields to the other."""
    both = target | beside
    for key in ("required", "allOf"):
        if isinstance(target.get(key), list) and isinstance(beside.get(key), list):
            both[key] = target[key] + beside[key]
    if isinstance(first := target.get("properties"), dict) and isinstance(second := beside.get("properties"), dict):
        twice = {name: {"allOf": [field, second[name]]} for name, field in first.items() if name in second}
        both["properties"] = first | second | twice
    return both


class References:
    def __init__(self, root: Document) -> None:
        self._root = root

    def target(self, reference: Any) -> Any:
        if not isinstance(reference, str) or not reference.startswith("#"):
            raise Unsupported(
                f"It refers to {shortened(str(reference))}, outside this file, and Lastcall fetches nothing. "
                "Bundle the files into one first."
            )
        pointer = unquote(reference[1:])
        node = exactjson.pointed_at(self._root, pointer) if pointer[:1] in ("", "/") else None
        if node is None:
            raise Unsupported(f"It refers to {shortened(reference)}, which isn't in this file.")
        return node

    def followed(self, node: Any, what: str) -> Document:
        """What a map stands for, with whatever is written beside its `$ref` laid over that."""
        found = as_map(node, what)
        for _ in range(LONGEST_CHAIN):
            if "$ref" not in found:
                return found
            beside = {key: value for key, value in found.items() if key != "$ref"}
            target = self.target(found["$ref"])
            found = _overlaid(as_map({} if target is True else target, what), beside)
        raise Unsupported(f"{what} is a `$ref` that leads round in a circle.")

    def parts(self, schema: Any) -> Iterator[Document]:
        """A schema, and all that it includes through `allOf`."""
        waiting = [schema]
        for _ in range(MAX_PARTS):
            if not waiting:
                return
            if not isinstance(node := waiting.pop(0), bool):
                part = self.followed(node, "A schema")
                waiting += as_list(part.get("allOf"), "`allOf`")
                yield part
        raise Unsupported(f"A schema includes itself, or more than {MAX_PARTS} others, through `allOf`.")

    def fields(self, schema: Any) -> dict[str, str] | None:
        """The types of a result's fields, and of those in each object or first list item that it wraps."""
        found: dict[str, str] = {}
        try:
            for name, field in self._properties(schema):
                found[name] = str(field.get("type", "object"))
                is_list = found[name] == "array"
                for inner, member in self._properties(field.get("items") if is_list else field):
                    found[f"{name}{'[0]' if is_list else ''}.{inner}"] = str(member.get("type", "object"))
        except Unsupported:  # it only informs suggestions, so it is no reason to lose the tool
            return None
        return found or None

    def _properties(self, schema: Any) -> Iterator[tuple[str, Document]]:
        for part in self.parts(schema):
            for name, field in list(as_map(part.get("properties"), "`properties`").items())[:MAX_PARTS]:
                if isinstance(field, dict) and name.isidentifier() and name.isascii():
                    yield name, self.followed(field, name)
