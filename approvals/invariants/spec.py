"""Invariants as they are written, and the ones that a single call can be held to. Pure."""

from collections.abc import Set
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, ValidationError, model_validator

from approvals import amounts
from approvals.intake.checks import field_of, is_about
from approvals.violations import ALLOWED_TOOLS, Breach, Kind
from catalog.expressions import Expression, ExpressionError, Scope
from catalog.spec.values import Cel, Duration, Lower, Spec, problems_in
from core import exactjson
from core.errors import Invalid
from core.wording import counted, sentence, span

MOST = 50  # conditions, budgets, or names in one list of tools
TIDY = PlainSerializer(lambda number: int(number) if number.is_integer() else number)

Globs = Annotated[
    tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9_.*?!\[\]-]{1,128}$")], ...],
    Field(min_length=1, max_length=MOST),
    BeforeValidator(lambda given: [glob.strip() for glob in given.split(",")] if isinstance(given, str) else given),
]


class OfTools(Spec):
    tools: Globs = ("*",)

    def covers(self, tool: str) -> bool:
        return any(fnmatchcase(tool, glob) for glob in self.tools)

    @property
    def subject(self) -> str:
        return "any tool" if self.tools == ("*",) else ", ".join(self.tools)


class Condition(OfTools):
    rule: Annotated[Expression, Cel(("args",), "bool")]
    message: Annotated[str, Field(max_length=1000)] = ""


class Budget(OfTools):
    calls: Annotated[int, Field(strict=True, ge=1, le=amounts.LARGEST)] | None = None
    sum: Annotated[Expression, Cel(("args",))] | None = None
    at_most: Annotated[float, Field(strict=True, gt=0, le=amounts.LARGEST), TIDY] | None = None
    window: Duration | None = None
    per: Annotated[Literal["agent", "run"], Lower] = "agent"

    @model_validator(mode="after")
    def _one_measure(self) -> Self:
        if [bool(self.sum), bool(self.at_most)] != [not self.calls] * 2:
            raise ValueError("A budget has either `calls`, or both `sum` and `at_most`.")
        if self.sum and self.sum.gives not in ("int", "uint", "double", "dyn"):
            raise ValueError(f"`sum` must give a number, but gives {self.sum.gives}.")
        return self

    @cached_property
    def limit(self) -> int:
        return amounts.stored(Decimal(str(self.calls or self.at_most)))

    @cached_property
    def measure(self) -> str:
        """What it counts. A budget whose limit alone is changed keeps its count."""
        return exactjson.fingerprint(sorted(self.tools), self.sum and self.sum.source, str(self.window), self.per)

    @cached_property
    def words(self) -> str:
        size = f"{amounts.shown(self.limit)} of {self.sum.source} for" if self.sum else ""
        period = f"in {span(self.window)}" if self.window else "in all"
        return f"at most {size or counted(self.calls or 0, 'call') + ' of'} {self.subject} {period}"

    def share(self, arguments: dict[str, Any]) -> int | None:
        return amounts.of(self.sum, Scope(args=arguments)) if self.sum else amounts.UNIT


class Invariants(OfTools):
    conditions: Annotated[tuple[Condition, ...], Field(max_length=MOST)] = ()
    budgets: Annotated[tuple[Budget, ...], Field(max_length=MOST)] = ()

    def breaches(
        self, tool: str, arguments: dict[str, Any], *, whose: str, known: Set[str] | None = None
    ) -> list[Breach]:
        """Of its tools and its conditions. `whose` is "agent" or "run", and `known` is as for `check`."""
        if not self.covers(tool):
            message = f"This {whose} may call only {self.subject}, and so not {tool}."
            return [Breach(Kind.INVARIANT.value, ALLOWED_TOOLS, message, "tool")]
        found, scope = [], Scope(args=arguments)
        for condition in self.conditions:
            rule = condition.rule
            try:
                if not (condition.covers(tool) and is_about(rule, known)) or rule.truth(scope):
                    continue
                message = f"This {whose} is held to the rule {sentence(rule.source)} {condition.message}"
            except ExpressionError as failure:
                message = f"This {whose} is held to the rule {rule.source}, which couldn't be checked: {failure}"
            found.append(Breach(Kind.INVARIANT.value, rule.source, sentence(message), field_of(rule)))
        return found


def stored(document: dict[str, Any]) -> Invariants:
    return _stored(exactjson.encode(document))


@lru_cache(maxsize=2000)
def _stored(source: bytes) -> Invariants:
    return Invariants.read(exactjson.loads(source))


def for_an_agent(document: Any) -> dict[str, Any] | None:
    """What to store for an admin's document. None if it asks for nothing."""
    invariants = _understood(document)
    if "tools" in invariants.model_fields_set:
        message = "An agent's allowed tools are its allow-list. Here, `tools` goes inside a condition or a budget."
        raise Invalid(message, field="invariants.tools")
    return invariants.written() if invariants.conditions or invariants.budgets else None


def for_a_run(document: Any) -> dict[str, Any] | None:
    """What to store for an agent's document. It holds beside the agent's own, so it can only narrow them."""
    invariants = _understood(document)
    for index, budget in enumerate(invariants.budgets):
        if budget.per == "agent" and "per" in budget.model_fields_set:
            message = "A run's budget counts that run alone. Only an admin can set one for the agent."
            raise Invalid(message, field=f"invariants.budgets[{index}].per")
    return invariants.written() or None


def _understood(document: Any) -> Invariants:
    if not isinstance(document, dict | None):
        raise Invalid("Invariants are a map, with the keys `conditions` and `budgets`.", field="invariants")
    try:
        return Invariants.read(document or {})
    except ValidationError as error:
        first = problems_in(error)[0]
        field = f"invariants.{first.field}".rstrip(".")
        raise Invalid(f"{field}: {first.message}", field=field) from None
