"""Writing one argument as text: in a path, a header, a query or a form. OpenAPI calls the choices styles."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from catalog.spec.shapes import Style, climbs
from core import exactjson
from core.errors import Invalid

DELIMITERS = {Style.COMMA: ",", Style.SPACE: " ", Style.PIPE: "|"}


@dataclass(frozen=True, slots=True)
class Parameter:
    """Each method raises `Invalid` for a value that the destination would read as another."""

    argument: str
    value: Any
    style: Style | None = None
    writes: bool = True

    def refusal(self, problem: str) -> Invalid:
        place = exactjson.field_name(("arguments", self.argument))
        return Invalid(f"{place} {problem}.", field=place)

    def in_path(self) -> str:
        if self.value is None or not (text := self._whole(self.style)):
            raise self.refusal("is required, as it is part of the address")
        if climbs(text):
            raise self.refusal("is part of the address, so it can't hold `.` or `..` as a step")
        return self._encoded(text)

    def in_header(self) -> str:
        text = self._whole(self.style or Style.COMMA)
        if not (text.isascii() and text.isprintable()) or text != text.strip():
            raise self.refusal("goes in a header, so it must be one line of ASCII with no space at either end")
        return text

    def in_form(self, name: str) -> Iterator[tuple[str, str]]:
        """Names, and values that are already percent-encoded. Null is left out."""
        if self.value is None:
            return
        if self.style == Style.JSON or self.style in DELIMITERS:
            yield name, self._encoded(self._whole(self.style))
        elif self.style == Style.FLAT and isinstance(self.value, dict) and self.value:
            for key, member in self.value.items():
                yield from self._spread(key, member)
        else:
            yield from self._spread(name, self.value)

    def _spread(self, name: str, value: Any, *, is_nested: bool = False) -> Iterator[tuple[str, str]]:
        """A list of plain values repeats its name; anything deeper uses brackets, as in a[b][0]=1."""
        self._ensure_said(value)
        if isinstance(value, dict):
            for key, member in value.items():
                if "[" in key or "]" in key:
                    raise self.refusal("has a bracket in a key, which a query or a form would read as nesting")
                yield from self._spread(f"{name}[{key}]", member, is_nested=True)
        elif isinstance(value, list):
            repeats = not is_nested and not any(isinstance(member, dict | list) for member in value)
            repeated = f"{name.removesuffix('[]')}[]" if self.style == Style.BRACKETS else name
            for index, member in enumerate(value):
                yield from self._spread(repeated if repeats else f"{name}[{index}]", member, is_nested=True)
        elif value is not None:
            yield name, quote(_text(value), safe="")

    def _whole(self, style: Style | None) -> str:
        if style == Style.JSON:
            return exactjson.dumps(self.value)
        if not isinstance(self.value, dict | list):
            return _text(self.value)
        if style not in DELIMITERS:
            raise self.refusal("must be text or a number here")
        self._ensure_said(self.value)
        members = [part for pair in self.value.items() for part in pair] if isinstance(self.value, dict) else self.value
        if any(member is None or isinstance(member, dict | list) for member in members):
            raise self.refusal("is sent as one joined list, so it can only hold text and numbers")
        if any(DELIMITERS[style] in _text(member) for member in members):
            raise self.refusal(f"is joined with a {style}, so a member that holds one would arrive as two")
        return DELIMITERS[style].join(map(_text, members))

    def _encoded(self, text: str) -> str:
        is_joined = self.style == Style.COMMA and isinstance(self.value, dict | list)
        return quote(text, safe="," if is_joined else "")

    def _ensure_said(self, value: Any) -> None:
        # It would vanish, and "delete these: none" would arrive as "delete", with no filter.
        if self.writes and value in ([], {}):
            raise self.refusal("has an empty list or map, which only JSON can say. Fill it or leave it out")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else exactjson.dumps(value)
