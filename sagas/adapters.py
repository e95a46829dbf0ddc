"""An adapter makes a step's arguments from the results of earlier steps, and from the run's memory."""

import re
from typing import Any

from catalog.expressions import STRING_OR_COMMENT, Expression, ExpressionError, Scope, compiled
from core import exactjson

# Strings are matched too, so that a `steps` inside one is passed over.
STEP = r"""(?<![\w.])steps\b(?:\s*\.\s*(?P<dotted>\w+)\b(?!\s*\()|\s*\[\s*["'](?P<quoted>[\w-]+)["']\s*\])?"""
REFERENCE = re.compile(f"{STRING_OR_COMMENT.pattern}|{STEP}", re.DOTALL)


def read(source: str) -> Expression:
    """Raises `ExpressionError`."""
    adapter = compiled(source, ("steps", "memory"))
    if adapter.gives not in ("map", "dyn"):
        raise ExpressionError(f"It must give a map of arguments, but gives {adapter.gives}.")
    return adapter


def references(source: str) -> list[str]:
    """The steps that an adapter reads."""
    matches = [match for match in REFERENCE.finditer(source) if match[0].startswith("steps")]
    found = [match["dotted"] or match["quoted"] for match in matches]
    if None in found:
        raise ExpressionError('Name each step that it reads, as in steps.charge.result or steps["charge"].result.')
    return list(dict.fromkeys(found))


def may_set(source: str, argument: str) -> bool:
    """Whether the adapter names this argument, and so may replace the value that the plan gives it."""
    return any(literal[0].strip("\"'") == argument for literal in STRING_OR_COMMENT.finditer(source))


def apply(source: str, arguments: dict[str, Any], steps: dict[str, Any], memory: dict[str, Any]) -> dict[str, Any]:
    made = exactjson.merged(arguments, read(source).mapping(Scope(steps=steps, memory=memory)))
    try:
        # Held to the limits of any other request, and with its numbers as they will be read back.
        return dict(exactjson.parse(exactjson.encode(made), ("arguments",)))
    except exactjson.BadJSON as error:
        raise ExpressionError(str(error)) from None
