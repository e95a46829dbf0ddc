"""Clauses that no rule can check, and how well a tool must do in production."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from catalog.expressions import Expression
from catalog.spec.values import Cel, Lower, Name, Spec

Share = Annotated[float, Field(strict=True, gt=0, le=1)]

JUDGED = ("clause", "args", "result")


class Sampled(Spec):
    clause: Annotated[str, Field(min_length=1, max_length=500)]
    rate: Share
    target: Share = 0.9
    critic: Name | None = None
    critic_arguments: Annotated[Expression, Cel(JUDGED, "map")] | None = None
    passes_when: Annotated[Expression, Cel((*JUDGED, "critique"), "bool")] | None = None

    @model_validator(mode="after")
    def _rules_have_a_critic(self) -> Self:
        if not self.critic and (self.critic_arguments or self.passes_when):
            raise ValueError("`critic_arguments` and `passes_when` are about a critic, so name a tool in `critic`.")
        return self


class Health(Spec):
    target: Share | None = None  # for the output schema and the postconditions
    over: Annotated[int, Field(strict=True, ge=1, le=5000)] = 100
    when_below: Annotated[Literal["alert", "ask"], Lower] = "alert"
