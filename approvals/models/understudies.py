from typing import Any

from django.db.models import Count

from approvals.models.actions import Action
from approvals.models.artifacts import Artifact
from catalog.spec.tools import ToolSpec
from core import exactjson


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
        if named := [given for name in tool.artifacts if isinstance(given := arguments.get(name), str)]:
            # A file belongs to an agent, so the call is made in the name of one that has uploaded all of them.
            held = Artifact.objects.filter(reference__in=list(map(exactjson.storable, named))).values("agent")
            owner = held.annotate(files=Count("pk")).order_by("-files").values_list("agent", flat=True).first()
            action.agent_id = owner or 0
        return action

    @property
    def spec(self) -> ToolSpec:
        return self.untried
