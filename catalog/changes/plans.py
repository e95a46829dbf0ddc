"""A change to the catalog that has been checked and not yet made, or the reasons why it can't be."""

from dataclasses import dataclass, field
from typing import Any

from catalog.checks import staffing
from catalog.compatibility.evolution import Comparison
from catalog.compatibility.joints import Joint
from catalog.models import DataContract, Service, Tool, Version
from catalog.schemas import Problem
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.accounts.models import Actor, User
from core.errors import Invalid

MAX_SHOWN = 30


def listed(problems: list[tuple[str, Problem]]) -> str:
    lines = [": ".join(filter(None, (subject, found.field, found.message))) for subject, found in problems]
    if len(lines) > MAX_SHOWN:
        lines[MAX_SHOWN:] = [f"And {len(lines) - MAX_SHOWN:,} more."]
    return "\n".join(lines)


class Unsound(Invalid):
    def __init__(self, problems: list[tuple[str, Problem]], plan: "Plan | None" = None) -> None:
        super().__init__(listed(problems))
        self.problems = problems
        self.plan = plan  # as far as it could be made


@dataclass
class ServiceChange:
    service: Service
    old: dict[str, Any] | None
    loosens: list[str] = field(default_factory=list)
    exposes: list[str] = field(default_factory=list)  # the operator's variables, to someone who wasn't sent them
    asked_by: User | None = None  # a maintainer who has seen exactly this change and wants it


@dataclass
class ToolChange:
    tool: Tool
    source: dict[str, Any]
    complete: dict[str, Any]
    spec: ToolSpec
    old: ToolSpec | None
    loosens: list[str]
    destination: str
    cautions: list[Problem] = field(default_factory=list)
    asked_by: User | None = None
    comparison: Comparison | None = None  # with the version before

    @property
    def is_new_major(self) -> bool:
        return self.old is not None and self.spec.version > self.old.version

    @property
    def digest(self) -> str:
        return exactjson.fingerprint(self.complete, self.tool.current_id, self.loosens, self.destination)


@dataclass(frozen=True)
class Ending:
    """An earlier major version that can no longer be pinned."""

    version: Version
    label: str
    why: str


@dataclass
class Plan:
    """What publishing would change. Making one writes nothing."""

    based_on: str
    services: list[ServiceChange] = field(default_factory=list)
    tools: list[ToolChange] = field(default_factory=list)
    suites: dict[str, dict[str, Any]] = field(default_factory=dict)  # the tests that change, by tool
    mentioned: set[str] = field(default_factory=set)  # the tools in its document, changed or not
    contracts: list[DataContract] = field(default_factory=list)
    endings: list[Ending] = field(default_factory=list)
    joints: list[tuple[str, str, Joint]] = field(default_factory=list)  # by tool and key, where either end changes

    @property
    def loosening(self) -> list[tuple[str, ServiceChange | ToolChange]]:
        named: list[tuple[str, ServiceChange | ToolChange]] = []
        named += [(f"service {change.service.name}", change) for change in self.services]
        named += [(f"tool {change.tool.name}", change) for change in self.tools]
        return [(subject, change) for subject, change in named if change.loosens]

    def lacks_a_second(self, by: Actor) -> list[tuple[str, Problem]]:
        """What `by` may not publish alone."""
        alone = [
            (subject, Problem("", reason))
            for subject, change in self.loosening
            if not staffing.are_two_maintainers(change.asked_by, by)
            for reason in change.loosens
        ]
        return alone if alone and staffing.needs_second_maintainer() else []
