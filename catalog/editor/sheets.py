"""A whole form: a document as texts, those texts as a document, and two people's changes to it as one."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from catalog.editor.slots import Rows, Section, Slot, When, tidy
from catalog.schemas import Problem
from core import exactjson

Texts = dict[str, Any]  # by each slot's path: its text, or its `Rows`
MARK_LENGTH = 12


def value_at(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def holds(when: When, texts: Texts) -> bool:
    return all(texts[path] if allowed is None else texts[path] in allowed for path, allowed in when.items())


def _mark(text: str | Rows) -> str:
    return exactjson.fingerprint(text if isinstance(text, str) else list(text.values()))[:MARK_LENGTH]


@dataclass
class Filled:
    """A form's state."""

    texts: Texts
    base: str  # marks of the texts that the person started from, by which their own changes can be told
    problems: list[Problem] = field(default_factory=list)
    theirs: Texts = field(default_factory=dict)  # what a colleague put where this person put something else


@dataclass(frozen=True)
class Sheet:
    sections: Sequence[Section]

    @property
    def slots(self) -> list[Slot]:
        return [slot for section in self.sections for slot in section.slots]

    def filled(self, document: Mapping[str, Any]) -> Filled:
        texts = {slot.path: _shown(slot, document) for slot in self.slots}
        return Filled(texts, "".join(map(_mark, texts.values())))

    def posted(self, data: Mapping[str, Any]) -> Filled:
        texts = {slot.path: _posted_rows(slot, data) if slot.columns else _posted(slot, data) for slot in self.slots}
        return Filled(texts, data.get("base", ""))

    def merged(self, mine: Filled, theirs: Filled) -> Filled:
        """Theirs wherever I changed nothing, and otherwise mine."""
        result = Filled({}, theirs.base, theirs=dict(theirs.theirs))
        for index, (path, text) in enumerate(mine.texts.items()):
            was, other = mine.base[index * MARK_LENGTH : (index + 1) * MARK_LENGTH], theirs.texts[path]
            result.texts[path] = other if _mark(text) == was else text
            if _mark(text) != was and _mark(other) not in (was, _mark(text)):
                result.theirs[path] = other
        return result

    def relevant(self, texts: Texts) -> Iterable[Slot]:
        for section in self.sections:
            yield from (slot for slot in section.slots if holds(section.when, texts) and holds(slot.when, texts))

    def document(self, texts: Texts, *, over: Mapping[str, Any]) -> tuple[dict[str, Any], list[Problem]]:
        """What the relevant slots say. One that wasn't touched keeps exactly what it holds in `over`."""
        document: dict[str, Any] = {}
        problems = []
        for slot in self.relevant(texts):
            text = texts[slot.path]
            try:
                if _mark(text) == _mark(_shown(slot, over)):
                    value = value_at(over, slot.path)
                else:
                    value = slot.read_rows(text) if slot.columns else slot.read(text)
            except ValueError as error:
                problems.append(Problem(slot.path, str(error)))
                continue
            if value is not None:
                *above, key = slot.path.split(".")
                part = document
                for step in above:
                    part = part.setdefault(step, {})
                part[key] = value
        return document, problems


def _shown(slot: Slot, document: Mapping[str, Any]) -> str | Rows:
    value = value_at(document, slot.path)
    return slot.rows(value) if slot.columns else slot.text(value)


def _posted(slot: Slot, data: Mapping[str, Any]) -> str:
    return tidy(data.get(slot.path, slot.default))


def _posted_rows(slot: Slot, data: Mapping[str, Any]) -> Rows:
    pattern = re.compile(rf"{re.escape(slot.path)}\[([0-9]{{1,6}})\]\.\w+")
    numbers = sorted({int(found[1]) for name in data if (found := pattern.fullmatch(name))})
    return {
        number: {column.path: tidy(data.get(f"{slot.path}[{number}].{column.path}", "")) for column in slot.columns}
        for number in numbers
    }
