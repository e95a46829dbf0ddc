"""Reading and writing YAML as JSON values, within limits.

The values are built from the parser's events because PyYAML's own loader follows YAML 1.1, where `no` is false and a
date is not text, keeps the last of two equal keys, and bounds neither nesting nor aliases.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from core import exactjson
from core.errors import Invalid, TooLarge

MAX_BYTES = 20 * 1024 * 1024
MAX_ALIASED = 1_000_000
TEXT = "tag:yaml.org,2002:str"
WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
FRACTION = re.compile(r"[-+]?(?:[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)")
FENCED = re.compile(r"\s*```\w*(\n.*)```", re.S)
HINTS: dict[str | None, str] = {
    "found character that cannot start any token": ". Indent with spaces, not tabs, and quote text that starts with `",
    "mapping values are not allowed in this context": ". Check the indentation, and that an ordinary space follows "
    "each key's colon, here and above. Text that holds a colon needs quotes",
}


def text_of(content: bytes | str) -> str:
    """A file's text, without the Markdown fence that comes with a copy from a README or a chat."""
    if len(content) > MAX_BYTES:
        raise TooLarge("The file is larger than 20 MB.")
    try:
        text = content if isinstance(content, str) else content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Invalid(f"Line {line} isn't UTF-8 text: {error.reason}. Save the file as UTF-8.") from None
    text = re.sub(r"\r\n?", "\n", text)
    return fenced[1] if (fenced := FENCED.fullmatch(text.rstrip())) else text


def load(content: bytes | str) -> Any:
    try:
        return _Builder(yaml.parse(text_of(content), Loader=yaml.CSafeLoader)).document()
    except yaml.MarkedYAMLError as error:
        problem = f"{error.problem} {error.context or ''}".strip()
        raise _invalid(error.problem_mark, problem + HINTS.get(error.problem, "")) from None
    except yaml.reader.ReaderError as error:
        raise Invalid(f"The file isn't plain text: at byte {error.position}, {error.reason}.") from None


def dump(document: Any) -> str:
    return yaml.dump(exactjson.plain(document), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def _scalar(text: str) -> Any:
    if (word := text.lower()) in WORDS:
        return WORDS[word]
    if INTEGER.fullmatch(text):
        return int(text)
    return float(text) if FRACTION.fullmatch(text) and math.isfinite(float(text)) else text


def _invalid(mark: Any, problem: str) -> Invalid:
    return Invalid(f"Line {mark.line + 1}, column {mark.column + 1}: {problem}.")


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.size = self.aliased = self.deepest = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent) and (value := self.node(next(self.events), 0)) is not None:
                if found is not None:
                    raise _invalid(event.start_mark, "a second document starts here, and a file can hold only one")
                found = value
        return found

    def node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, depth)
        size, deepest, self.deepest = self.size, self.deepest, 0
        self.grow(event, 1, depth)
        if event.tag not in (None, "!", TEXT):
            raise _invalid(event.start_mark, f"Lastcall doesn't read the tag {event.tag}, so write the value itself")
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self.size += len(event.value) // 20
            value = _scalar(event.value) if event.implicit[0] and not event.tag else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.node(member, depth + 1) for member in self.members()]
        else:
            value = self.mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - size, self.deepest - depth
        self.deepest = max(deepest, self.deepest)
        return value

    def members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def mapping(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key in self.members():
            if not isinstance(key, yaml.ScalarEvent):
                raise _invalid(key.start_mark, "a key must be plain text (text that starts with { needs quotes)")
            if key.value in members:
                raise _invalid(key.start_mark, f"the key {key.value} is given twice")
            value = self.node(next(self.events), depth)
            if key.value != "<<" or not key.implicit[0]:
                members[key.value] = value
                continue
            for parent in value if isinstance(value, list) else [value]:
                if not isinstance(parent, dict):
                    raise _invalid(key.start_mark, "<< can only merge maps")
                inherited = parent | inherited
        return inherited | members if inherited else members

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise _invalid(event.start_mark, f"*{event.anchor} names nothing that is complete above it")
        value, size, height = self.anchors[event.anchor]
        self.aliased += size
        if self.aliased > MAX_ALIASED:
            raise _invalid(event.start_mark, f"aliases expand to more than {MAX_ALIASED:,} values")
        self.grow(event, size, depth + height)
        return value

    def grow(self, event: Any, size: int, depth: int) -> None:
        if depth > exactjson.MAX_DEPTH:
            raise _invalid(event.start_mark, f"this is nested more than {exactjson.MAX_DEPTH} levels deep")
        self.size += size
        self.deepest = max(self.deepest, depth)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "'" if _scalar(data) is not data else "|" if "\n" in data else None
        # YAML reads these as line breaks unless they are escaped.
        return self.represent_scalar(TEXT, data, '"' if re.search("[\x85\u2028\u2029]", data) else style)


_Dumper.add_representer(str, _Dumper.represent_str)
