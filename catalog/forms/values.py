"""A Django form for a JSON value, built from its schema."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from django import forms

from catalog.forms.entries import ABSENT, Entry
from catalog.forms.schemas import resolved, type_of
from catalog.masking import Secrets
from catalog.schemas import Schema
from core import exactjson

DEEPEST = 3  # below this, a value is edited as JSON
MOST_FIELDS = 200
# The form must fit in a request, even when every character is percent-encoded.
LONGEST_FIELD, LONGEST_FORM = 20_000, 60_000
NO_SECRETS = Secrets(())


class SchemaForm(forms.Form):
    """Once valid, `value` is the original with only the touched fields changed: the rest keep their exact JSON.

    With no original and nothing typed, `value` is None. `name` is what messages call the value, such as "arguments".
    `kept` lists the entries that are too large to edit. A field that quotes one of `secrets` is treated as a secret.
    """

    def __init__(
        self,
        schema: Schema | None,
        original: Any = ABSENT,
        *,
        name: str,
        data: Mapping[str, Any] | None = None,
        secrets: Secrets = NO_SECRETS,
    ) -> None:
        super().__init__(data, prefix=name)
        self.value: Any = None
        self.kept: list[Entry] = []
        self._schema, self._original, self._name, self._secrets = schema, original, name, secrets
        self._root = schema.document if schema else {}
        self._entries: dict[str, Entry] = {}
        room = LONGEST_FORM
        for entry in self._flattened(Entry((), resolved(self._root, self._root), original, is_required=False)):
            if len(entry.text) > min(room, LONGEST_FIELD) or len(self._entries) >= MOST_FIELDS:
                self.kept.append(entry)
                continue
            room -= len(entry.text)
            key = str(len(self._entries))  # a JSON name can hold anything, and a field's name can't
            self._entries[key], self.fields[key] = entry, entry.field(name)

    def _flattened(self, entry: Entry) -> Iterator[Entry]:
        properties = entry.schema.get("properties", {})
        given = entry.value if isinstance(entry.value, dict) else {}
        is_object = isinstance(entry.value, dict) or (entry.value is ABSENT and type_of(entry.schema) == "object")
        if not (is_object and (properties or given)) or len(entry.path) >= DEEPEST:
            is_secret = self._schema is not None and self._schema.marks.covers(entry.path, entry.value)
            quotes_one = entry.value is not ABSENT and self._secrets.value(entry.value) != entry.value
            yield replace(entry, is_secret=is_secret or quotes_one)
            return
        required = entry.schema.get("required")
        for name in {**given, **properties}:
            schema = resolved(properties.get(name), self._root)
            is_required = isinstance(required, list) and name in required
            yield from self._flattened(Entry((*entry.path, name), schema, given.get(name, ABSENT), is_required))

    def clean(self) -> None:
        value = self._original if self._original is ABSENT else exactjson.loads(exactjson.dumps(self._original))
        for key, entry in self._entries.items():
            typed = self.cleaned_data.get(key)
            if typed is not None and self.add_prefix(key) in self.data and entry.is_touched(typed):
                try:
                    value = _placed(value, entry.path, entry.read(typed))
                except ValueError as error:
                    self.add_error(key, str(error))
        if value is not ABSENT and not self.errors:
            self.value = value
            for problem in self._schema.problems(value, self._name) if self._schema else ():
                self.blame(problem.field, problem.message)

    @property
    def retyped(self) -> list[tuple[str, ...]]:
        """Where a secret was typed over. To say whether it differs would let a person try values for it."""
        typed = (entry for key, entry in self._entries.items() if self.cleaned_data.get(key))
        return [entry.path for entry in typed if entry.is_secret]

    def blame(self, place: str, message: str) -> None:
        """Put a message by the field that holds `place`, such as arguments.items[0], or else above the form."""
        message = self._secrets.text(message)
        for key, entry in self._entries.items():
            own = exactjson.field_name([self._name, *entry.path])
            if place == own or place.startswith((f"{own}.", f"{own}[")):
                self.add_error(key, message)
                return
        self.add_error(None, message)


def _placed(whole: Any, path: tuple[str, ...], part: Any) -> Any:
    if not path:
        return part
    members = {} if whole is ABSENT else whole
    members[path[0]] = _placed(members.get(path[0], ABSENT), path[1:], part)
    if members[path[0]] is ABSENT:
        del members[path[0]]
    return members if members or whole is not ABSENT else ABSENT
