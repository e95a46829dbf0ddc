"""One place in a JSON value as a form field: how it is shown, and how what was typed is read back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms

from catalog.forms.schemas import label_for, type_of
from core import exactjson
from core.unseen import escaped, one_line, unseen
from core.wording import shortened

ABSENT: Any = object()
TYPES = {str: "string", bool: "boolean", int: "number", exactjson.Number: "number", list: "array", dict: "object"}
HINTS = {"lines": "One on each line.", "json": "As JSON."}
ONE_LINE = 80


@dataclass(frozen=True)
class Entry:
    path: tuple[str, ...]
    schema: dict[str, Any]
    value: Any
    is_required: bool
    is_secret: bool = False  # or holds one. Its value is never put in the form

    @property
    def is_blank(self) -> bool:
        return self.value is ABSENT or self.value is None

    @cached_property
    def kind(self) -> str:
        # What is there outranks what the schema says, so that opening the form never changes a type.
        found = type_of(self.schema) if self.is_blank else TYPES.get(type(self.value))
        if ("enum" in self.schema or found == "boolean") and not self.is_secret:
            return "choice"
        if found in ("number", "integer"):
            return "number"
        if found == "array" and self._is_lines() and not self.is_secret:
            return "lines"
        # A text box would hide a character that draws nothing. JSON can spell it out.
        is_plain = self.is_blank or self.is_secret or (found == "string" and not unseen(_newlines(self.value)))
        return "text" if found == "string" and is_plain else "json"

    def _is_lines(self) -> bool:
        items = self.schema.get("items")
        if not (isinstance(items, dict) and type_of(items) == "string"):
            return False
        return self.is_blank or all(
            isinstance(item, str) and [item.strip()] == item.splitlines() and not unseen(item) for item in self.value
        )

    @cached_property
    def text(self) -> str:
        """The value as a browser will send it back if nobody touches it."""
        if self.is_blank or self.is_secret:
            return ""
        if self.kind == "text":
            return _newlines(self.value)
        if self.kind == "lines":
            return "\n".join(self.value)
        return escaped(exactjson.dumps(self.value, indent=2 if self.kind == "json" else 0))

    def field(self, name: str) -> forms.CharField:
        said = shortened(str(self.schema.get("description", "")))
        if self.is_secret and not self.is_blank:
            said += " This is secret, and not shown. Leave it blank to keep it."
        *above, own = map(label_for, self.path or (name,))
        return forms.CharField(
            label=" / ".join([*above, (self.path and self.schema.get("title")) or own]),
            initial=self.text,
            required=False,
            strip=False,
            help_text=f"{said} {HINTS.get(self.kind, '')}".strip(),
            widget=self._widget(),
        )

    def _widget(self) -> forms.Widget:
        if self.is_secret:
            return forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)
        if self.kind == "choice":
            values = [*self.schema.get("enum", (True, False)), *(() if self.is_blank else (self.value,))]
            options = {
                escaped(exactjson.dumps(one)): one_line(one if isinstance(one, str) else exactjson.dumps(one))
                for one in values
            }
            blank = {"": "Not given"} if self.is_blank or not self.is_required else {}
            return forms.Select(choices=list((blank | options).items()))
        if self.kind in HINTS or "\n" in self.text or len(self.text) > ONE_LINE:
            return forms.Textarea({"rows": 3, "class": "json" if self.kind in HINTS else ""})
        # Not type=number, which would pass a large id through a float.
        return forms.TextInput({"autocomplete": "off"})

    def is_touched(self, typed: str) -> bool:
        return _newlines(typed) != self.text

    def read(self, typed: str) -> Any:
        """Raises `ValueError` with a sentence for the person."""
        typed = _newlines(typed)
        if self.kind == "text" and (typed or self.is_required):
            return typed.replace("\n", "\r\n") if not self.is_blank and "\r\n" in self.value else typed
        if self.kind == "lines" and (typed.strip() or self.is_required):
            return [line.strip() for line in typed.split("\n") if line.strip()]
        if not typed.strip():
            return ABSENT
        if self.kind != "number":
            return exactjson.parse(typed)
        try:
            if TYPES.get(type(number := exactjson.parse(typed))) == "number":
                return number
        except exactjson.BadJSON:
            pass
        raise ValueError("Enter a number, such as 42 or 10.50.")


def _newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
