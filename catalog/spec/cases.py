"""A tool's tests: inputs inside and outside its contract, and how well it must do on them."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, StringConstraints, model_validator

from catalog.expressions import Expression
from catalog.spec.values import Cel, Lower, Name, Spec, matching
from core import exactjson

MOST_CASES = 200
LARGEST_CASE = 100_000


def _share(given: Any) -> Decimal:
    found = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,4})?) ?(%?)", str(given).strip())
    if not found or not 0 < (share := Decimal(found[1]) / (100 if found[2] else 1)) <= 1:
        raise ValueError("Give a share above 0% and up to 100%, such as 90%.")
    return share


def percent(share: Decimal) -> str:
    return f"{(share * 100).normalize():f}%"


class Case(Spec):
    name: Annotated[
        str,
        StringConstraints(strip_whitespace=True, max_length=200),
        matching(r"[^\x00-\x1f\x7f]+", "A case's name is one line of text."),
    ]
    contract: Annotated[Literal["inside", "outside"], Lower] = "inside"
    arguments: dict[str, Any] = Field(default_factory=dict)
    vary: Annotated[Expression, Cel(("args", "action"), "map")] | None = None

    @model_validator(mode="after")
    def _is_small(self) -> Self:
        if len(exactjson.encode(self.arguments)) > LARGEST_CASE:
            raise ValueError("A case's arguments can be at most 100 KB.")
        return self


class SuiteSpec(Spec):
    tool: Name
    target: Annotated[Decimal, PlainValidator(_share), PlainSerializer(percent)] = Decimal(1)
    calls: Annotated[int, Field(strict=True, ge=1, le=10_000)] = 200
    effect_id: Annotated[Expression, Cel(("result",))] | None = None
    cases: Annotated[tuple[Case, ...], Field(max_length=MOST_CASES)] = ()

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [case.name for case in self.cases]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"Two cases are named {twice[0]}.")
        return self

    @property
    def name(self) -> str:
        return self.tool

    @property
    def inside(self) -> list[Case]:
        return [case for case in self.cases if case.contract == "inside"]

    @property
    def outside(self) -> list[Case]:
        return [case for case in self.cases if case.contract == "outside"]

    @property
    def repeats(self) -> int:
        """Of each case inside the contract. They share the calls equally."""
        return -(-self.calls // len(self.inside)) if self.inside else 0
