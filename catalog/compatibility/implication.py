"""Whether one rule follows from others. It knows `&&`, `||`, bounds and lists of constants, and proves nothing else."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from catalog.compatibility import syntax
from catalog.compatibility.syntax import Tokens
from catalog.expressions import Expression

BOUNDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}
RELATIONS = (*BOUNDS, "==", "!=", "in")


@dataclass(frozen=True)
class Limit:
    """A value held to one side of a number, or `in` a list of constants."""

    subject: Tokens
    relation: str
    values: tuple[str | float, ...]

    def is_like(self, other: "Limit") -> bool:
        return (self.subject, self.relation[0]) == (other.subject, other.relation[0])

    def is_within(self, other: "Limit") -> bool:
        if not self.is_like(other):
            return False
        if self.relation == "in":
            return set(map(repr, self.values)) <= set(map(repr, other.values))  # to Python, 1 is true
        mine, theirs = float(self.values[0]), float(other.values[0])
        return BOUNDS[other.relation](mine, theirs) or (mine == theirs and self.relation == other.relation)


def _operands(rule: Tokens, joiner: str) -> list[Tokens]:
    looser = ("?",) if joiner == "||" else ("?", "||")
    return [rule] if any(len(syntax.split(rule, one)) > 1 for one in looser) else syntax.split(rule, joiner)


def conjuncts(rules: Iterable[Expression]) -> list[Tokens]:
    return [part for rule in rules for part in _operands(syntax.read(rule.source), "&&")]


@lru_cache(maxsize=2000)
def _limit(rule: Tokens) -> Limit | None:
    relations = [token for token in rule if token in (*RELATIONS, "?", "&&", "||")]
    if len(relations) != 1 or len(sides := syntax.split(rule, relation := relations[0])) != 2:
        return None
    subject, bound = sides
    if syntax.constant(subject) is not None and relation in MIRRORED:
        subject, bound, relation = bound, subject, MIRRORED[relation]
    members = syntax.split(syntax.inside(bound, "[") or (), ",") if relation == "in" else [bound]
    values = tuple(value for member in members if (value := syntax.constant(member)) is not None)
    if not values or len(values) < len(members):
        return None
    if relation in ("in", "=="):
        return Limit(subject, "in", values)
    return Limit(subject, relation, values) if relation in BOUNDS and type(values[0]) in (int, float) else None


@lru_cache(maxsize=20_000)
def _implies(known: Tokens, rule: Tokens) -> bool:
    if known == rule or rule == ("true",):
        return True
    if len(parts := _operands(rule, "&&")) > 1:
        return all(_implies(known, part) for part in parts)
    if len(parts := _operands(known, "||")) > 1:
        return all(_implies(part, rule) for part in parts)
    # CEL's `||` is true if either side is, even when the other is an error.
    if len(parts := _operands(rule, "||")) > 1 and any(_implies(known, part) for part in parts):
        return True
    if len(parts := _operands(known, "&&")) > 1:
        return any(_implies(part, rule) for part in parts)
    narrow, wide = _limit(known), _limit(rule)
    return bool(narrow and wide and narrow.is_within(wide))


def follows(rule: Tokens, known: Sequence[Tokens]) -> bool:
    return rule in known or any(_implies(one, rule) for one in known or [("true",)])


def may_reword(rule: Tokens, dropped: Iterable[Tokens]) -> bool:
    """Whether a rule that doesn't provably follow could still be a dropped one in other words."""
    limit = _limit(rule)
    for other in dropped:
        is_plainly_tighter = limit and (was := _limit(other)) and was.is_like(limit)
        if not is_plainly_tighter and (_fields(rule) & _fields(other) or not _fields(rule)):
            return True
    return False


def _fields(rule: Tokens) -> set[str]:
    return {after.strip("\"'") for token, after in pairwise(rule) if token in (".", "[")}
