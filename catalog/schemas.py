"""JSON Schema, with nothing fetched from the network or the disk."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import jsonschema_rs

from catalog.compatibility import containment
from catalog.masking import MASK, Marks
from core import exactjson
from core.wording import sentence, shortened

MAX_PROBLEMS = 10


@dataclass(frozen=True)
class Problem:
    field: str
    message: str


class Caution(Problem):
    """Worth a look, but no reason to refuse."""


class Schema:
    def __init__(self, document: dict[str, Any]) -> None:
        self.document = document
        self.marks = Marks(document)
        mask = MASK if self.marks else None  # a message quotes its value, which may be or hold a secret
        try:
            try:
                self._validator = _validator(document, jsonschema_rs.RegexOptions(), mask)
            except jsonschema_rs.ValidationError:
                # A look-around needs the backtracking engine; other patterns keep to linear time.
                self._validator = _validator(document, jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000), mask)
        except jsonschema_rs.ValidationError as error:
            place = exactjson.field_name(error.instance_path) or "its top"
            raise ValueError(f"The schema is wrong at {place}: {shortened(error.message)}") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and other.document == self.document

    def covers(self, other: "Schema") -> bool:
        """Whether this provably admits all that `other` does."""
        return bool(containment.covers(self.document, other.document))

    def broken_limits(self, value: Any, name: str) -> list[Problem]:
        """Like `problems`, but without those that only say that the value has another shape."""
        errors = (error for error in self._validator.iter_errors(exactjson.plain(value)) if _is_limit(error))
        return [_problem(error, name) for error in islice(errors, MAX_PROBLEMS)]

    def problems(self, value: Any, name: str, *, is_partial: bool = False) -> list[Problem]:
        """What is wrong with `value`, whose fields are reported as those of `name`. A partial one lacks some."""
        value = exactjson.plain(value)
        if self._validator.is_valid(value):
            return []
        errors = self._validator.iter_errors(value)
        if is_partial:
            errors = (error for error in errors if error.evaluation_path[0] in ("properties", "additionalProperties"))
        return [_problem(error, name) for error in islice(errors, MAX_PROBLEMS)]


def _is_limit(error: jsonschema_rs.ValidationError) -> bool:
    if error.kind.name in ("anyOf", "oneOf"):
        return any(any(map(_is_limit, branch)) for branch in error.kind.as_dict().get("context", ()))
    return error.kind.name not in ("type", "required", "additionalProperties", "unevaluatedProperties")


def _validator(document: dict[str, Any], patterns: Any, mask: str | None) -> Any:
    return jsonschema_rs.validator_for(document, offline=True, pattern_options=patterns, mask=mask)


def _problem(error: jsonschema_rs.ValidationError, name: str) -> Problem:
    path, details = [name, *error.instance_path], error.kind.as_dict()
    if error.kind.name == "required":
        field = exactjson.field_name([*path, details["property"]])
        return Problem(field, f"{field} is required.")
    if error.kind.name == "additionalProperties" and details.get("unexpected"):
        field = exactjson.field_name([*path, details["unexpected"][0]])
        return Problem(field, f"{field} is not one of the fields allowed.")
    field, message = exactjson.field_name(path), exactjson.storable(error.message)
    # The message opens with the value and ends with what is wrong with it.
    return Problem(field, sentence(f"{field}: {message if len(message) < 300 else f'{message[:80]}…{message[-200:]}'}"))
