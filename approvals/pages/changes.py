"""What an edit changes, field by field."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from catalog.forms.schemas import label_for
from core import exactjson

MOST_CHANGES = 200  # as many as a form has fields


@dataclass(frozen=True)
class Change:
    label: str
    old: list[Any]  # the value, or nothing where the field is left out
    new: list[Any]


@dataclass(frozen=True)
class Changes:
    shown: list[Change]
    more: int


def between(old: dict[str, Any], new: dict[str, Any]) -> Changes:
    found = list(_walk(old, new, ()))
    return Changes(found[:MOST_CHANGES], len(found[MOST_CHANGES:]))


def _walk(old: dict[str, Any], new: dict[str, Any], labels: tuple[str, ...]) -> Iterator[Change]:
    for name in old | new:
        was, now = ([side[name]] if name in side else [] for side in (old, new))
        place = (*labels, label_for(name))
        if isinstance(old.get(name), dict) and isinstance(new.get(name), dict):
            yield from _walk(old[name], new[name], place)
        elif exactjson.dumps(was) != exactjson.dumps(now):  # as text, since Python takes 1, 1.0 and true for equal
            yield Change(" / ".join(place), was, now)
