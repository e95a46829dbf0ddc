"""Checking a plan against the rest of the catalog: the tools that it changes, and those that they could break."""

from collections.abc import Collection, Iterable, Mapping

from catalog.changes import majors
from catalog.changes.plans import MAX_SHOWN, Plan
from catalog.checks import soundness, staffing
from catalog.compatibility import evolution, joints
from catalog.models import Version
from catalog.schemas import Caution, Problem
from catalog.spec.services import ServiceSpec
from catalog.spec.tools import ToolSpec


def check(plan: Plan, services: Mapping[str, ServiceSpec]) -> list[tuple[str, Problem]]:
    """What stops the plan. Its cautions, joints and endings are filled in on the way."""
    revised = {change.spec.name: change for change in plan.tools}
    changed_services = {change.service.name for change in plan.services}
    live = list(Version.objects.live().values_list("tool__name", "service__name", "relies_on"))
    changed = {*revised, *(name for name, service, _ in live if service in changed_services)}
    # Each tool that changes or relies on one that does, with those that it relies on.
    affected = {name: named for name, _, named in live if name in changed or not changed.isdisjoint(named)}
    affected |= {name: change.spec.relies_on for name, change in revised.items()}
    pinnable = majors.at_stake(plan.tools, changed)
    of_pinnable = ([version.tool.name, *version.relies_on] for version in pinnable)
    catalog = _as_published(plan, set(affected).union(*affected.values(), *of_pinnable))

    names, reviewers = {*(name for name, *_ in live), *revised}, staffing.Reviewers()
    problems: list[tuple[str, Problem]] = []
    for name in affected:
        # Looking for a near miss reads every name, so it is left out once the problems are too many to show.
        found = [*soundness.problems(catalog[name], catalog, services, names if len(problems) < MAX_SHOWN else ())]
        if change := revised.get(name):
            found += reviewers.problems(change.spec, change.old)
            if change.old and change.comparison:
                found += evolution.problems(change.old, change.spec, change.comparison)
            change.cautions = [problem for problem in found if isinstance(problem, Caution)]
        problems += [(f"tool {name}", problem) for problem in _without_cautions(found)]
        for key, joint in joints.of_tool(catalog[name], catalog).items():
            if change or catalog[name].named_tools[key] in revised:
                plan.joints.append((name, key, joint))

    def faults(old: ToolSpec) -> list[Problem]:
        return _without_cautions(soundness.problems(old, catalog | {old.name: old}, services, ()))

    plan.endings = majors.endings(pinnable, catalog, faults)
    return problems


def _as_published(plan: Plan, names: Collection[str]) -> dict[str, ToolSpec]:
    """These tools and the plan's own, as they would be once it was published."""
    revised = {change.spec.name: change.spec for change in plan.tools}
    stored = Version.objects.live().filter(tool__name__in=set(names) - revised.keys())
    return {name: ToolSpec.read(complete) for name, complete in stored.values_list("tool__name", "complete")} | revised


def _without_cautions(found: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in found if not isinstance(problem, Caution)]
