"""Fields that a schema marks as secret: finding them, and putting a mask in their place."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from core import exactjson

MASK = "••••••"
SHORTEST = 3  # a shorter secret isn't looked for in text, where it would match by chance
MOST_SOUGHT = 500  # each costs a pass over the text. With more, the whole text is masked
ALTERNATIVES = ("allOf", "anyOf", "oneOf", "then", "else")
DEPENDENT = ("dependentSchemas", "dependencies")
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
OTHER_MEMBERS = ("additionalProperties", "unevaluatedProperties")
OTHER_ITEMS = ("items", "additionalItems", "unevaluatedItems", "contains")


def _is_marked(part: dict[str, Any]) -> bool:
    return part.get("format") == "password" or any(part.get(key) is True for key in ("secret", "x-secret", "writeOnly"))


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _objects(member)


def marked_places(schema: Any, path: exactjson.Path = ()) -> Iterator[exactjson.Path]:
    """Where in the schema itself the marks are."""
    if isinstance(schema, dict) and _is_marked(schema):
        yield path
    if isinstance(schema, dict | list):
        for key, member in schema.items() if isinstance(schema, dict) else enumerate(schema):
            yield from marked_places(member, (*path, key))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class Marks:
    """Where a schema has secrets. A field is one if any branch that could describe it says so."""

    def __init__(self, root: dict[str, Any]) -> None:
        self._root = root
        self._any = any(map(_is_marked, _objects(root)))

    def __bool__(self) -> bool:
        return self._any

    def masked(self, value: Any) -> Any:
        """By position only. Were equal text masked too, an agent could hide any field by copying it into a secret."""
        return self._replaced(value, [self._root], lambda _: MASK) if self else value

    def found_in(self, value: Any) -> list[Any]:
        found: list[Any] = []
        if self:
            self._replaced(value, [self._root], found.append)
        return found

    def covers(self, path: Iterable[str], value: Any) -> bool:
        """Whether the field at `path` is a secret, is part of one, or holds one in `value`."""
        nested = "" if value is None else value
        for name in reversed(list(path)):
            nested = {name: nested}
        return bool(self.found_in(nested))

    def _replaced(self, value: Any, schemas: list[Any], replace: Callable[[Any], Any]) -> Any:
        parts = self._applying(schemas)
        if value is None or not parts:
            return value
        if any(map(_is_marked, parts)):
            return replace(value)
        if isinstance(value, dict):
            return {name: self._replaced(one, _of_member(parts, name), replace) for name, one in value.items()}
        if isinstance(value, list):
            return [self._replaced(one, _of_item(parts, index), replace) for index, one in enumerate(value)]
        return value

    def _applying(self, schemas: list[Any]) -> list[dict[str, Any]]:
        found: dict[int, dict[str, Any]] = {}
        while schemas:
            if isinstance(part := schemas.pop(), dict) and id(part) not in found:
                found[id(part)] = part
                schemas += [one for key in ALTERNATIVES if key in part for one in _listed(part[key])]
                schemas += [one for key in DEPENDENT if isinstance(part.get(key), dict) for one in part[key].values()]
                for reference in map(part.get, REFERENCES):
                    schemas += self._targets(reference) if isinstance(reference, str) else ()
        return list(found.values())

    def _targets(self, reference: str) -> list[Any]:
        """Every part that a reference could mean. Where `$id` leaves that open, too many are better than too few."""
        address, _, fragment = unquote(reference).partition("#")
        if fragment and not fragment.startswith("/"):
            return [
                part
                for part in _objects(self._root)
                if fragment in (part.get("$anchor"), part.get("$dynamicAnchor")) or part.get("$id") == f"#{fragment}"
            ]
        file = address.rpartition("/")[2]
        return [exactjson.pointed_at(part, fragment) for name, part in self._documents if name == file or not address]

    @cached_property
    def _documents(self) -> list[tuple[str, dict[str, Any]]]:
        """The root and the parts that have an address of their own, each with the last step of that address."""
        named = ((str(part.get("$id", "")).partition("#")[0], part) for part in _objects(self._root))
        return [(address.rpartition("/")[2], part) for address, part in named if address or part is self._root]


def _of_member(parts: list[dict[str, Any]], name: str) -> list[Any]:
    found = []
    for part in parts:
        own = [one for pattern, one in part.get("patternProperties", {}).items() if _may_match(pattern, name)]
        if name in part.get("properties", {}):
            own.append(part["properties"][name])
        found += own or [part.get(key) for key in OTHER_MEMBERS]
    return found


def _may_match(pattern: str, name: str) -> bool:
    # Python's engine backtracks, and lacks some of the syntax. In doubt, the field is taken to match.
    try:
        return len(name) > 200 or re.search(pattern, name) is not None
    except re.error:
        return True


def _of_item(parts: list[dict[str, Any]], index: int) -> list[Any]:
    found = []
    for part in parts:
        leading = part.get("prefixItems", part.get("items"))
        own = leading[index : index + 1] if isinstance(leading, list) else []
        found += own or [part.get(key) for key in OTHER_ITEMS]
    return found


class Secrets:
    """Values to keep out of text that may quote them, such as a reply or an error."""

    def __init__(self, values: Iterable[Any]) -> None:
        texts = {text for value in values for text in texts_in(value) if len(text) >= SHORTEST}
        self._is_too_many = len(texts) > MOST_SOUGHT
        spellings = () if self._is_too_many else {one for text in texts for one in _spellings(text) if one}
        self._sought = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        if self._is_too_many and text:
            return MASK
        for secret in self._sought:
            text = text.replace(secret, MASK)
            before, cut, after = text.rpartition("… (")  # `shortened` may have cut through one
            start = before.find(secret[:SHORTEST], max(0, len(before) - len(secret)))
            while start >= 0 and not secret.startswith(before[start:]):
                start = before.find(secret[:SHORTEST], start + 1)
            if start >= 0:
                text = f"{before[:start]}{MASK}{cut}{after}"
        return text

    def value(self, value: Any) -> Any:
        if not (self._sought or self._is_too_many) or value is None or isinstance(value, bool):
            return value
        if isinstance(value, dict):
            return {name: self.value(member) for name, member in value.items()}
        if isinstance(value, list):
            return [self.value(member) for member in value]
        if isinstance(value, str):
            return self.text(value)
        return MASK if exactjson.dumps(value) in self._sought else value


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from texts_in(member)
    elif value is not None and not isinstance(value, bool):
        yield value if isinstance(value, str) else exactjson.dumps(value)


def _spellings(text: str) -> set[str]:
    in_json = {json.dumps(text, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)}
    in_url = {encode(text, safe="", errors="replace") for encode in (quote, quote_plus)}
    return {text, " ".join(text.split()), *in_json, *(one.replace("/", "\\/") for one in in_json), *in_url}
