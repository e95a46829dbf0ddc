"""What an edit changes, field by field."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from catalog.forms.schemas import label_for
from core import exactjson

Members = dict[str, Any]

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


def between(old: Members, new: Members, mask: Callable[[Members], Members]) -> Changes:
    """A secret that changes is listed too, as a mask on either side."""
    found = list(_walk((old, new), (mask(old), mask(new)), ()))
    return Changes(found[:MOST_CHANGES], len(found[MOST_CHANGES:]))


def _walk(real: Sequence[Members], shown: Sequence[Members], labels: tuple[str, ...]) -> Iterator[Change]:
    for name in real[0] | real[1]:
        was, now, *masked = ([side[name]] if name in side else [] for side in (*real, *shown))
        place = (*labels, label_for(name))
        if all(isinstance(side.get(name), dict) for side in shown):
            yield from _walk([side[name] for side in real], [side[name] for side in shown], place)
        elif exactjson.dumps(was) != exactjson.dumps(now):  # as text, since Python takes 1, 1.0 and true for equal
            yield Change(" / ".join(place), *masked)
