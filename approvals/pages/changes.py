"""What an edit changes, field by field."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from catalog.forms.schemas import label_for
from core import exactjson

Members = dict[str, Any]
Paths = Sequence[tuple[str, ...]]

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


def between(old: Members, new: Members, mask: Callable[[Members], Members], retyped: Paths = ()) -> Changes:
    """A secret that changes is listed too, as a mask on either side. So is one that was `retyped`, changed or not."""
    found = list(_walk((old, new), (mask(old), mask(new)), (), retyped))
    return Changes(found[:MOST_CHANGES], len(found[MOST_CHANGES:]))


def _walk(real: Sequence[Members], shown: Sequence[Members], path: tuple[str, ...], retyped: Paths) -> Iterator[Change]:
    for name in real[0] | real[1]:
        was, now, *masked = ([side[name]] if name in side else [] for side in (*real, *shown))
        place = (*path, name)
        if place not in retyped and all(isinstance(side.get(name), dict) for side in shown):
            yield from _walk([side[name] for side in real], [side[name] for side in shown], place, retyped)
        # Compared as text, since Python takes 1, 1.0 and true for equal.
        elif any(one[: len(place)] == place for one in retyped) or exactjson.dumps(was) != exactjson.dumps(now):
            yield Change(" / ".join(map(label_for, place)), *masked)
