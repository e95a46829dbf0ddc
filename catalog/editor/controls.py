"""A form's state, laid out for the templates."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from catalog.editor.sheets import Filled, Sheet, holds, value_at
from catalog.editor.slots import STORED, Choice, Rows, Slot, When, cel_at, declared, is_typed_secret
from catalog.schemas import Caution, Problem
from catalog.spec.values import Spec, format_duration
from core import exactjson

NEW_ROW = "__n__"


@dataclass
class Control:
    slot: Slot
    name: str
    title: str  # enough to tell it from every other control
    text: str = ""
    placeholder: str = ""
    variables: tuple[str, ...] = ()
    errors: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    theirs: str | None = None
    when: str = ""
    is_relevant: bool = True
    is_withheld: bool = False
    rows: list[list["Control"]] = field(default_factory=list)
    new_row: list["Control"] = field(default_factory=list)
    next_row: int = 0

    @property
    def id(self) -> str:
        return "id-" + self.name.replace(".", "-").replace("[", "-").replace("]", "")

    @property
    def choices(self) -> tuple[Choice, ...]:
        """A value that isn't on offer is shown too, so that opening the form never changes it."""
        is_offered = any(choice.value == self.text for choice in self.slot.choices)
        return self.slot.choices if is_offered else (Choice(self.text, self.text or "Choose"), *self.slot.choices)

    @property
    def names_a_variable(self) -> bool:
        return self.text not in ("", STORED)

    @property
    def has_news(self) -> bool:
        """Whether it is worth unfolding. Schemas are long, and nearly every tool has one."""
        is_set = self.text != self.slot.default and not self.name.endswith("_schema")
        return self.is_relevant and bool(is_set or self.rows or self.errors or self.theirs is not None)


class Layout:
    def __init__(self, sheet: Sheet, filled: Filled, model: type[Spec], inherited: Mapping[str, Any]) -> None:
        self._model, self._filled, self._inherited = model, filled, inherited
        self._controls: dict[str, Control] = {}
        self.base = filled.base
        self.sections: list[dict[str, Any]] = [
            {
                "section": section,
                "controls": [self._whole(slot, section.title) for slot in section.slots],
                "when": _condition(section.when),
                "opens_when": _condition(section.opens_when),
                "is_relevant": holds(section.when, filled.texts),
            }
            for section in sheet.sections
        ]
        self._place(filled.problems)
        for part in self.sections:
            part["is_open"] = any(control.has_news for control in part["controls"])

    def _whole(self, slot: Slot, heading: str) -> Control:
        text = self._filled.texts[slot.path]
        control = self._control(slot, slot.path, heading, "" if slot.columns else text)
        control.when, control.is_relevant = _condition(slot.when), holds(slot.when, self._filled.texts)
        if slot.columns:
            control.rows = [self._row(slot, number, heading, row) for number, row in text.items()]
            control.new_row = self._row(slot, NEW_ROW, heading, defaultdict(str))
            control.next_row = max(text, default=-1) + 1
        if slot.path in self._filled.theirs:
            control.theirs = in_words(self._filled.theirs[slot.path])
        return control

    def _row(self, slot: Slot, number: int | str, heading: str, row: Mapping[str, str]) -> list[Control]:
        return [self._control(one, f"{slot.path}[{number}].{one.path}", heading, row[one.path]) for one in slot.columns]

    def _control(self, slot: Slot, name: str, heading: str, text: str) -> Control:
        title = " / ".join(filter(None, (heading, slot.label)))
        control = self._controls[name] = Control(slot, name, title, text, self._unsaid(slot, name) or slot.example)
        if cel := cel_at(self._model, name):
            control.variables = cel.variables
        if slot.kind == "secret" and is_typed_secret(text):
            control.text, control.is_withheld = "", True
        return control

    def _unsaid(self, slot: Slot, name: str) -> str:
        """What holds if the slot is left empty."""
        if inherited := value_at(self._inherited, name):
            return f"{slot.text(inherited)} (from the service)"
        default = (info := declared(self._model, name)) and info.default
        if isinstance(default, timedelta):
            return format_duration(default)
        return str(default) if type(default) is int else ""

    def _place(self, problems: list[Problem]) -> None:
        self.errors: list[tuple[Control | None, str]] = []
        for problem in problems:
            control = self._nearest(problem.field)
            if isinstance(problem, Caution):
                if control:
                    control.cautions.append(problem.message)
                continue
            message = "This must be filled in." if problem.message == "Field required." else problem.message
            self.errors.append((control, message if control else f"{problem.field} {message}".strip()))
            if control:
                control.errors.append(message)

    def _nearest(self, place: str) -> Control | None:
        if not place or place in self._controls:
            return self._controls.get(place)
        inside = (name for name in self._controls if name.startswith(f"{place}."))
        around = (name for name in self._controls if place.startswith((f"{name}.", f"{name}[")))
        found = [self._controls[name] for name in (*inside, *around)]
        return next((control for control in found if control.is_relevant), None)


def _condition(when: When) -> str:
    return exactjson.dumps({path: None if allowed is None else list(allowed) for path, allowed in when.items()})


def in_words(text: str | Rows) -> str:
    if isinstance(text, str):
        return text
    rows = ([(row["name"], row["value"])] if row.keys() == {"name", "value"} else row.items() for row in text.values())
    return "\n".join(", ".join(f"{key}: {cell}" for key, cell in pairs if cell) for pairs in rows)
