"""One key of a tool or a service as a control: how its value is shown, and how what was typed is read back."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from pydantic.fields import FieldInfo

from catalog.spec.values import Cel, Spec
from core import exactjson

Kind = Literal[
    "line", "text", "cel", "json", "number", "id", "names", "flag", "select", "radio", "tool", "secret", "list", "map"
]
Rows = dict[int, dict[str, str]]  # by the number that each row has on the page
When = Mapping[str, Collection[str] | None]  # other slots, each with the texts that it may hold, or None for any

STORED = "••••••••"
VARIABLE = re.compile(r"LASTCALL_SECRET_\w+", re.ASCII)
NUMBER = re.compile(r"(0|[1-9][0-9]{0,14})(\.[0-9]{1,9})?")
DIGITS = re.compile(r'("?)(0|[1-9][0-9]{0,29})\1')  # an id: a number, or in quotes the same as text


class Choice(NamedTuple):
    value: str
    label: str
    hint: str = ""


@dataclass(frozen=True)
class Slot:
    path: str
    label: str
    kind: Kind = "line"
    hint: str = ""
    example: str = ""
    when: When = field(default_factory=dict)
    choices: tuple[Choice, ...] = ()
    default: str = ""  # what is shown as chosen when nothing is said
    columns: tuple["Slot", ...] = ()  # of a list; a map's are `name` and `value`

    def text(self, value: Any) -> str:
        if value is None:
            return self.default
        if self.kind == "flag":
            return "on" if value else ""
        if self.kind == "secret":
            return str(value.get("env", STORED))
        if self.kind == "names" and isinstance(value, list):
            return ", ".join(map(str, value))
        if self.kind == "id" and isinstance(value, str) and DIGITS.fullmatch(value):
            return f'"{value}"'
        if self.kind == "json" or not isinstance(value, str):
            return exactjson.dumps(value, indent=2)
        return tidy(value)

    def rows(self, value: Any) -> Rows:
        members = value or []
        if self.kind == "map":
            pairs = members.items() if isinstance(members, dict) else zip(members, members, strict=True)
            members = [{"name": name, "value": member} for name, member in pairs]
        return {
            number: {column.path: column.text(member.get(column.path)) for column in self.columns}
            for number, member in enumerate(members)
        }

    def read(self, text: str) -> Any:
        """None for nothing. Raises `ValueError` only for what a draft can't hold; publishing judges the rest."""
        if "\0" in text:
            raise ValueError("This holds a NUL character, which can't be stored.")
        if not text:
            return None
        if self.kind == "json":
            value = exactjson.parse(text)
            # Publishing reads it from inside a whole catalog, where it must still be within the limit on nesting.
            exactjson.ensure_storable({"tools": [{self.path: value}]})
            return value
        if (self.kind == "number" and NUMBER.fullmatch(text)) or (self.kind == "id" and DIGITS.fullmatch(text)):
            return exactjson.parse(text)
        if self.kind == "names":
            return [name.strip() for name in text.split(",") if name.strip()] or None
        if self.kind == "secret":
            return _secret(text)
        return True if self.kind == "flag" else text

    def read_rows(self, rows: Rows) -> Any:
        cells = ({column.path: column.read(row[column.path]) for column in self.columns} for row in rows.values())
        members = [{key: value for key, value in row.items() if value is not None} for row in cells]
        if self.kind == "list":
            return members or None
        pairs = {}
        for member in filter(None, members):
            if len(member) < 2:
                raise ValueError("Fill in both halves of each row, or remove it.")
            if member["name"] in pairs:
                raise ValueError(f"{member['name']} is given twice.")
            pairs[member["name"]] = member["value"]
        return pairs or None


def tidy(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def is_typed_secret(text: str) -> bool:
    return text not in ("", STORED) and not VARIABLE.fullmatch(text)


def _secret(text: str) -> Any:
    if not is_typed_secret(text):
        return {"stored": True} if text == STORED else {"env": text}
    if STORED[0] in text:
        raise ValueError("Clear the dots that stand for the stored value before typing a new one.")
    return text


def declared(model: type[Spec], path: str) -> FieldInfo | None:
    """What the catalog's model says of a key, such as `approval.rules[0].when`."""
    info = None
    for key in re.sub(r"\[\w*\]", "", path).split("."):
        if not (info := model.model_fields.get(key)):
            return None
        model = model_below(info) or Spec
    return info


def model_below(info: FieldInfo) -> type[Spec] | None:
    return next((part for part in _parts(info.annotation) if isinstance(part, type) and issubclass(part, Spec)), None)


def cel_at(model: type[Spec], path: str) -> Cel | None:
    info = declared(model, path)
    return info and next((part for part in (*info.metadata, *_parts(info.annotation)) if isinstance(part, Cel)), None)


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for part in get_args(annotation):
        yield from _parts(part)


@dataclass(frozen=True)
class Section:
    title: str
    slots: tuple[Slot, ...]
    about: str = ""
    is_numbered: bool = False  # one of the five questions
    when: When = field(default_factory=dict)
    is_folded: bool = False  # until it holds something
    opens_when: When = field(default_factory=dict)
