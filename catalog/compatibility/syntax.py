"""The outermost structure of an expression that has already compiled. What isn't recognised is left whole."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise

from catalog.expressions import STRING_OR_COMMENT

Tokens = tuple[str, ...]

TOKEN = re.compile(rf"{STRING_OR_COMMENT.pattern}|\d+\.\d+|\w+|&&|\|\||[<>=!]=|\S", re.DOTALL)
RAW_STRING = re.compile(r"""\b[bB]?[rR][bB]?["']""")
NAME = re.compile(r"[A-Za-z_]\w*")
DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


def read(source: str) -> Tokens:
    if "\\" in source and RAW_STRING.search(source):  # a backslash escapes nothing there
        return (f"`{source}`",)
    return bare(tuple(match[0] for match in TOKEN.finditer(source) if not match[0].startswith("//")))


def _outermost(tokens: Tokens) -> Iterator[int]:
    depth = 0
    for index, token in enumerate(tokens):
        depth += DEPTH.get(token, 0)
        if depth == 0:
            yield index


def inside(tokens: Tokens, bracket: str) -> Tokens | None:
    """What a pair of brackets holds, if they enclose the whole."""
    return tokens[1:-1] if tokens[:1] == (bracket,) and next(_outermost(tokens), None) == len(tokens) - 1 else None


def bare(tokens: Tokens) -> Tokens:
    while (within := inside(tokens, "(")) is not None:
        tokens = within
    return tokens


def split(tokens: Tokens, separator: str) -> list[Tokens]:
    cuts = [-1, *(index for index in _outermost(tokens) if tokens[index] == separator), len(tokens)]
    return [bare(tokens[start + 1 : end]) for start, end in pairwise(cuts) if end > start + 1]


def text(tokens: Tokens) -> str | None:
    """The value of a plain string literal."""
    if len(tokens) == 1 and (match := re.fullmatch(r"""(["'])([^"'\\]*)\1""", tokens[0])):
        return match[2]
    return None


def constant(tokens: Tokens) -> str | float | None:
    """The value of a literal string, boolean or number, where a double holds that exactly enough."""
    if re.fullmatch(r"true|false|-?(0|[1-9]\d{0,11})(\.\d{1,3})?", joined := "".join(tokens)):
        value: float = json.loads(joined)
        return value
    return text(tokens)


def path(tokens: Tokens) -> tuple[str, ...] | None:
    """A variable and the fields that are read from it, as in `steps["a"].result.id`."""
    names, rest = list(tokens[:1]), tokens[1:]
    while rest:
        if rest[0] == "." and NAME.fullmatch("".join(rest[1:2])):
            names, rest = [*names, rest[1]], rest[2:]
        elif rest[0] == "[" and rest[2:3] == ("]",) and (name := text(rest[1:2])) is not None:
            names, rest = [*names, name], rest[3:]
        else:
            return None
    return tuple(names) if names and NAME.fullmatch(names[0]) else None


def entries(tokens: Tokens) -> dict[str, Tokens] | None:
    """The members of a map literal whose keys are all plain strings."""
    if (within := inside(tokens, "{")) is None:
        return None
    found = {}
    for entry in split(within, ","):
        if (key := text(entry[:1])) is None or entry[1:2] != (":",):
            return None
        found[key] = bare(entry[2:])
    return found
