from typing import Any

from approvals.models.actions import Action
from catalog.spec.tools import ToolSpec


class Understudy(Action):
    """Stands in for an action in a test run, where the tool may be one that was never published."""

    untried: ToolSpec

    class Meta:
        proxy = True

    def save(self, **options: Any) -> None:
        raise TypeError("A test run's calls are never stored as actions.")

    @classmethod
    def of(cls, tool: ToolSpec, arguments: dict[str, Any]) -> "Understudy":
        action = cls(tool=tool.name, arguments=arguments, version_id="untried")
        action.untried = tool
        return action

    @property
    def spec(self) -> ToolSpec:
        return self.untried
