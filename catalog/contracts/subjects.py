"""What a test run is a run of: a tool, the tools that it relies on, their sandboxes and its cases."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from catalog.changes.plans import Plan
from catalog.models import Service, Suite, Version, spec_without_schemas
from catalog.spec.cases import SuiteSpec
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.errors import Invalid

Source = dict[str, Any]


@dataclass(frozen=True)
class Subject:
    name: str
    tools: dict[str, Source]  # complete, by name
    sandboxes: dict[str, str]  # the destination of each service that has one
    tests: Source

    @cached_property
    def suite(self) -> SuiteSpec:
        return SuiteSpec.read(self.tests)

    @cached_property
    def specs(self) -> dict[str, ToolSpec]:
        return {name: ToolSpec.read(complete) for name, complete in self.tools.items()}

    @cached_property
    def setup_digest(self) -> str:
        """Without the cases. What a rehearsal has shown stays true when they change."""
        return exactjson.fingerprint(self.name, exactjson.plain(self.tools), self.sandboxes)

    @cached_property
    def digest(self) -> str:
        return exactjson.fingerprint(self.setup_digest, exactjson.plain(self.tests))


def with_cases(plan: Plan, names: Collection[str] | None = None) -> list[Subject]:
    """Those of these tools, or of all, that have cases, as they would be once the plan was published."""
    rows = Suite.objects.all() if names is None else Suite.objects.filter(tool__name__in=list(names))
    suites = dict(rows.values_list("tool__name", "source")) | plan.suites
    wanted = suites.keys() if names is None else suites.keys() & names
    return described(plan, {name: suites[name] for name in sorted(wanted) if suites[name].get("cases")})


def described(plan: Plan, suites: dict[str, Source]) -> list[Subject]:
    """A tool that is neither published nor in the plan is left out."""
    if not suites:
        return []
    tools = {change.tool.name: change.complete for change in plan.tools}
    wanted = set(suites)
    for _ in range(3):  # the tools, those that they name, and those that their compensations name
        published = Version.objects.live().filter(tool__name__in=wanted - tools.keys())
        tools.update(published.values_list("tool__name", "complete"))
        wanted = {other for name in wanted & tools.keys() for other in _named(tools[name]).values()}
    services = _services(plan)
    subjects = []
    for name in filter(tools.__contains__, suites):
        named = _named(tools[name])
        further = _named(tools[named["compensation"]]) if "compensation" in named else {}
        further.pop("compensation", None)
        used = {one: tools[one] for one in (name, *named.values(), *further.values())}
        sandboxes = (services[tool["service"]].sandbox for tool in used.values())
        subjects.append(Subject(name, used, {one.name: one.destination for one in sandboxes if one}, suites[name]))
    return subjects


def sandboxes_for(subject: Subject, plan: Plan) -> dict[str, Service]:
    """The only services that a test run is given, so it has no live address or credential to get wrong."""
    services = _services(plan)
    live = [*Service.objects.all(), *(change.service for change in plan.services)]
    found = {}
    for name, destination in subject.sandboxes.items():
        sandbox = services[name].sandbox if name in services else None
        if not sandbox or sandbox.destination != destination:
            raise Invalid(f"The sandbox of {name} isn't the one that is saved. Save that change by itself, then test.")
        _ensure_apart(sandbox, live)
        found[name] = sandbox
    return found


def _ensure_apart(sandbox: Service, live: Iterable[Service]) -> None:
    for service in live:
        if sandbox.spec.reaches(service.spec):
            raise Invalid(f"The sandbox of {sandbox.name} is the live address of {service.name}, so nothing was sent.")


def _services(plan: Plan) -> dict[str, Service]:
    return {one.name: one for one in (*Service.objects.all(), *(change.service for change in plan.services))}


def _named(complete: Source) -> dict[str, str]:
    return spec_without_schemas(complete).named_tools
