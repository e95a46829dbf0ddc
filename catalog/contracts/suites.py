"""Keeping a tool's cases. They stand beside its versions, so changing them publishes nothing."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from catalog.changes import drafts
from catalog.changes.plans import Plan, listed
from catalog.contracts import easing
from catalog.models import Service, Suite, Tool, Version
from catalog.schemas import Problem
from catalog.spec.cases import SuiteSpec
from catalog.spec.services import Kind
from catalog.spec.values import problems_in
from core import exactjson
from core.accounts.models import Actor
from core.audit.trail import record
from core.errors import Conflict, Invalid

Source = dict[str, Any]


def of(name: str) -> Source:
    return Suite.objects.filter(tool__name=name).values_list("source", flat=True).first() or {"tool": name}


def revision(source: Source) -> str:
    return exactjson.fingerprint(exactjson.plain(source))


def change(name: str, edit: Callable[[Source], Source], *, by: Actor, seen_revision: str | None = None) -> None:
    with drafts.changing(by):
        found, earlier = drafts.find(name), of(name)
        if seen_revision not in (None, revision(earlier)):
            raise Conflict(f"Someone else changed the tests of {name} after you opened this page.")
        try:
            edited = edit(earlier)
            exactjson.ensure_storable({"tests": [edited]})  # as deep as it will be in an export
            suite = SuiteSpec.read(edited)
        except exactjson.BadJSON as error:
            raise Invalid(str(error)) from None
        except ValidationError as error:
            raise Invalid(listed([("", problem) for problem in problems_in(error)])) from None
        if problem := _unfit(suite, found.service.kind):
            raise Invalid(problem.message)
        store({name: suite.written()}, by=by)


def store(sources: Mapping[str, Source], *, by: Actor) -> None:
    """Within a transaction that holds the catalog's lock."""
    tools, eased = list(Tool.objects.filter(name__in=list(sources)).only("name")), _eased(sources, sources)
    rows = [Suite(tool=tool, source=sources[tool.name], eased="\n".join(eased.get(tool.name, ()))) for tool in tools]
    Suite.objects.bulk_create(rows, update_conflicts=True, update_fields=["source", "eased"], unique_fields=["tool"])
    for tool in tools:
        record("tool.tests_changed", tool.ref, actor=by, name=tool.name, cases=len(sources[tool.name].get("cases", ())))


def _eased(names: Iterable[str], changed: Mapping[str, Source]) -> dict[str, list[str]]:
    """How these tools' tests have been eased since each was published, counting the `changed` ones."""
    found = {}
    rows = Suite.objects.filter(tool__name__in=list(names), tool__current__isnull=False)
    for name, source, eased in rows.values_list("tool__name", "source", "eased"):
        reasons = list(filter(None, eased.split("\n")))
        if name in changed:
            reasons += easing.of(SuiteSpec.read(source), SuiteSpec.read(changed[name]))
        found[name] = list(dict.fromkeys(reasons))
    return found


def count_as_loosening(plan: Plan) -> None:
    """Easier tests let nothing happen until a version goes through them, so it is that version which loosens."""
    eased = _eased((change.tool.name for change in plan.tools), plan.suites)
    for change in plan.tools:
        change.loosens += eased.get(change.tool.name, ())


def publish(plan: Plan, *, by: Actor) -> None:
    store(plan.suites, by=by)
    Suite.objects.filter(tool__in=[change.tool for change in plan.tools]).update(eased="")


def add_to(
    plan: Plan, given: Mapping[str, SuiteSpec], services: Mapping[str, Service]
) -> Iterator[tuple[str, Problem]]:
    """Put a file's `tests` in its plan, and yield what is wrong with them."""
    known = Tool.objects.filter(name__in=list(given))
    rows = list(known.values_list("name", "current__service__name", "draft__service__name", "suite__source"))
    served = {name: live or drafted for name, live, drafted, _ in rows}
    served |= {change.tool.name: change.spec.service for change in plan.tools}
    stored = {name: revision(source) for name, _, _, source in rows}
    for name, suite in given.items():
        if not served.get(name):
            yield f"tests {name}", Problem("tool", f"There is no tool named {name}.")
        elif problem := _unfit(suite, services[served[name]].kind):
            yield f"tests {name}", problem
        elif stored.get(name) != revision(suite.written()):
            plan.suites[name] = suite.written()


def exported() -> dict[str, list[Source]]:
    rows = Suite.objects.filter(tool__current__in=Version.objects.live()).order_by("tool__name")
    return {"tests": sources} if (sources := list(rows.values_list("source", flat=True))) else {}


def _unfit(suite: SuiteSpec, kind: str) -> Problem | None:
    if suite.inside and not Kind(kind).is_called:
        message = f"Lastcall never calls a service of kind {kind}, so only cases outside the contract can be tried."
        return Problem("cases", message)
    return None
