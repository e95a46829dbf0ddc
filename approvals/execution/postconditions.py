"""Holding a result against its tool's contract. It is pure, so test runs ask it too."""

from typing import Any

from approvals.models import Action
from approvals.violations import Breach, Kind
from core.wording import sentence


def breaches(action: Action, result: Any, *, is_lost: bool = False) -> list[Breach]:
    tool, broken = action.spec, []
    if tool.output_schema and not is_lost:
        # Only the names: the values are what is being withheld from the agent.
        fields = dict.fromkeys(problem.field for problem in tool.output_schema.problems(result, "result"))
        if named := ", ".join(fields):
            broken.append(Breach(Kind.OUTPUT_SCHEMA, named, f"The output schema isn't met by {named}."))
    if tool.postconditions or tool.invariants:
        scope = action.scope(result=result)
        broken += [
            Breach(kind, clause.rule.source, sentence(f"This doesn't hold: {clause.message or clause.rule.source}"))
            for kind, clauses in ((Kind.POSTCONDITION, tool.postconditions), (Kind.TOOL_INVARIANT, tool.invariants))
            for clause in clauses
            if not clause.rule.test(scope)
        ]
    return broken
