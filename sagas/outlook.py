"""Where a saga's point of no return falls. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from catalog.spec.tools import ToolSpec, Undo


@dataclass(frozen=True)
class Outlook:
    pivot: str | None  # the first step that can't be taken back
    at_risk: list[str]  # the steps after it: any of them can still fail
    limited: list[str]  # the steps before it whose compensation stops being possible, in time or on a condition

    @property
    def message(self) -> str:
        if self.pivot is None:
            return "Every step can be compensated for, so there is no point of no return."
        if not self.at_risk:
            return f"The point of no return is the last step, {self.pivot}."
        return (
            f"The point of no return is {self.pivot}. If {' or '.join(self.at_risk)} fails after it, "
            "the saga can't be fully unwound, and a person decides."
        )


def of(steps: Sequence[tuple[str, ToolSpec]]) -> Outlook:
    names = [name for name, _ in steps]
    at = next((index for index, (_, tool) in enumerate(steps) if tool.undo == Undo.IRREVERSIBLE), len(steps))
    limits = [(name, tool.point_of_no_return) for name, tool in steps[:at]]
    limited = [name for name, limit in limits if limit and (limit.after or limit.when)]
    return Outlook(names[at] if at < len(steps) else None, names[at + 1 :], limited)
