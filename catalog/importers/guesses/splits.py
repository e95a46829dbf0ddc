"""Making several tools of one whose risk depends on an argument, so that each can have its own answers."""

import re
from dataclasses import dataclass, replace

from catalog.importers.guesses import verbs
from catalog.importers.sources import Operation
from catalog.spec.positions import without

SELECTOR = re.compile(r"method|op|command|mode|type|verb|(.*[_-])?(action|operation)(_?type)?", re.I)
MAX_PARTS = 30


@dataclass(frozen=True)
class Split:
    argument: str
    values: tuple[str, ...]


def offer(operation: Operation) -> Split | None:
    if operation.hints.get("readOnlyHint") or operation.method in ("GET", "HEAD"):
        return None
    for name, field in operation.arguments.items():
        values = field.get("enum", ()) if isinstance(field, dict) else ()
        if not SELECTOR.fullmatch(name) or len(values) > MAX_PARTS:
            continue
        if all(isinstance(value, str) and value for value in values):
            actions = {verbs.verb(verbs.words(value)) for value in values}
            if len(actions) > 1 and (actions & verbs.REMOVES or len(actions - {""}) > 1) and actions & verbs.WRITES:
                return Split(name, tuple(dict.fromkeys(values)))
    return None


def parts(operation: Operation, split: Split) -> list[Operation]:
    """The hints are dropped: they describe the worst that the whole can do."""
    schema = without(operation.document["input_schema"], split.argument)
    found = []
    for value in split.values:
        description = f"Always with {split.argument} = {value}. {operation.document.get('description', '')}".strip()
        fixed = operation.document.get("fixed", {}) | {split.argument: value}
        own = {"description": description, "input_schema": schema, "fixed": fixed}
        found.append(replace(operation, document=operation.document | own, hints={}, part=value))
    return found
