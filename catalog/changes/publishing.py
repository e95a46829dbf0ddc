"""Changing the catalog: check the whole of what would result, then publish all of it or none."""

from typing import Any

from catalog import credentials, data_contracts
from catalog.changes import checking, files, majors
from catalog.changes.plans import Plan, ServiceChange, ToolChange, Unsound, listed
from catalog.checks import loosening
from catalog.compatibility import evolution
from catalog.contracts import gate, suites
from catalog.models import LOCK, DataContract, Service, Suite, Tool, Version
from catalog.schemas import Problem
from catalog.spec.services import ServiceSpec
from catalog.spec.tools import ToolSpec
from core import exactjson, writes
from core.accounts.models import Actor
from core.audit.trail import record
from core.errors import Conflict, Forbidden
from core.sql import lock_names
from core.wording import suggestion

MOVED_ON = "Someone else changed the catalog just now. Nothing was published; try again."


def plan(document: Any) -> Plan:
    """Services and tools that the document leaves out stay as they are."""
    based_on = _revision()
    try:
        return _plan(document, based_on)
    except KeyError:
        # It reads under no lock, so a name from one query can be missing from the next.
        if based_on != _revision():
            raise Conflict(MOVED_ON) from None
        raise


def _plan(document: Any, based_on: str) -> Plan:
    file = files.read(document)
    problems: list[tuple[str, Problem]] = []
    result = Plan(based_on=based_on, mentioned={*file.tools, *file.suites})
    result.contracts = data_contracts.changes(file.contracts.values(), problems)
    services = {service.name: service for service in Service.objects.all()}
    for spec in file.services.values():
        try:
            if change := _service_change(spec, services.get(spec.name)):
                result.services.append(change)
                services[spec.name] = change.service
        except credentials.Unavailable as missing:
            raise Unsound([(f"service {spec.name}", Problem("", str(missing)))]) from None

    # A version holds its service's defaults, so a change to those publishes its tools anew.
    tool_specs = dict(file.tools)
    served = Version.objects.live().filter(service__name__in=[change.service.name for change in result.services])
    for name, source in served.values_list("tool__name", "source"):
        if name not in tool_specs:
            tool_specs[name] = ToolSpec.read(source)
    stored = Tool.objects.filter(name__in=list(tool_specs)).select_related("current").defer("upstream")
    tools = {tool.name: tool for tool in stored}
    for name, written in tool_specs.items():
        if written.service not in services:
            message = f"There is no service named {written.service}.{suggestion(written.service, services)}"
            problems.append((f"tool {name}", Problem("service", message)))
        elif revised := _tool_change(written, services[written.service], tools.get(name) or Tool(name=name)):
            result.tools.append(revised)
    problems += suites.add_to(result, file.suites, services)
    suites.count_as_loosening(result)
    if problems := problems or checking.check(result, {name: service.spec for name, service in services.items()}):
        raise Unsound(problems, result)
    return result


def publish(changes: Plan, *, by: Actor, note: str = "") -> None:
    """Every door ends here, so this is where the second maintainer is insisted on."""
    with writes.writing():
        lock_names([LOCK])
        if changes.based_on != _revision() or _has_other_rows(changes):
            raise Conflict(MOVED_ON)
        if alone := changes.lacks_a_second(by):
            raise Forbidden(
                "This loosens safety, and an admin requires two maintainers for that. Nothing was published. "
                f"Make the change in the catalog's pages, where a colleague can agree to it.\n{listed(alone)}"
            )
        gate.ensure_passed(changes)
        for change in changes.services:
            change.service.save()
            kind = "service.changed" if change.old else "service.added"
            record(kind, change.service.ref, actor=by, name=change.service.name, **_oversight(change))
        for contract in changes.contracts:
            contract.save()
            record(
                "contract.published", f"contract:{contract.pk}", actor=by, name=contract.name, version=contract.version
            )
        majors.keep(changes.tools, changes.endings, by=by)
        Tool.objects.bulk_create(change.tool for change in changes.tools if change.tool.pk is None)
        service_ids = dict(Service.objects.values_list("name", "pk"))
        versions = [_version(revised, service_ids[revised.spec.service], by, note) for revised in changes.tools]
        # Stored before anything points to them. While a reference dangles, SQLite scans whole tables at each insert.
        Version.objects.bulk_create(versions, batch_size=1000)
        for revised, version in zip(changes.tools, versions, strict=True):
            writes.update(revised.tool, current=version, is_retired=False)
            facts = {"version": version.pk, "number": version.number} | _oversight(revised)
            record("tool.published", revised.tool.ref, actor=by, name=revised.tool.name, **facts)
        suites.publish(changes, by=by)


def _version(revised: ToolChange, service_id: int, by: Actor, note: str) -> Version:
    return Version(
        tool=revised.tool,
        number=revised.tool.current.number + 1 if revised.tool.current else 1,
        major=revised.spec.version,
        verdict=revised.comparison.verdict.value if revised.comparison else "",
        service_id=service_id,
        source=revised.source,
        complete=revised.complete,
        description=revised.spec.description,
        undo=revised.spec.undo.value,
        relies_on=revised.spec.relies_on,
        loosened=revised.loosens,
        published_by=by.name,
        asked_by=revised.asked_by.name if revised.asked_by and revised.asked_by != by else "",
        note=note,
    )


def _oversight(change: ServiceChange | ToolChange) -> dict[str, Any]:
    return {"loosens": True, "asked_by": change.asked_by and change.asked_by.ref} if change.loosens else {}


def export() -> dict[str, Any]:
    """The catalog as a document that `plan` finds nothing to change in. Stored credentials stay behind."""
    stored = list(DataContract.objects.order_by("name", "version").values_list("source", flat=True))
    return {
        "services": list(Service.objects.order_by("name").values_list("source", flat=True)),
        "tools": list(Version.objects.live().order_by("tool__name").values_list("source", flat=True)),
        **suites.exported(),
        **({"contracts": stored} if stored else {}),
    }


def _revision() -> str:
    """Changes whenever a plan that was made earlier could be wrong."""
    services = Service.objects.order_by("pk").values_list("source", "secrets")
    tools = Tool.objects.filter(current__isnull=False).order_by("pk").values_list("current_id", "is_retired")
    eased = Suite.objects.exclude(eased="").order_by("pk").values_list("pk", "eased")
    return exactjson.fingerprint(list(services), list(tools), list(eased), DataContract.objects.count())


def _has_other_rows(changes: Plan) -> bool:
    """Starting or discarding a new tool's draft adds or removes its row, which matters only to a plan that has it."""
    planned = {change.tool.name: change.tool.pk for change in changes.tools if not change.tool.current_id}
    stored = dict(Tool.objects.filter(name__in=list(planned)).values_list("name", "pk"))
    return any(stored.get(name) != pk for name, pk in planned.items())


def _service_change(spec: ServiceSpec, earlier: Service | None) -> ServiceChange | None:
    source, secrets = credentials.sealed(spec, earlier)
    if earlier and (earlier.source, earlier.secrets) == (source, secrets):
        return None
    service = Service(
        pk=earlier.pk if earlier else None,
        name=spec.name,
        kind=spec.kind,
        destination=credentials.destination(spec, secrets),
        source=source,
        secrets=secrets,
    )
    change = ServiceChange(
        service, earlier.source if earlier else None, exposes=credentials.newly_exposed(spec, earlier)
    )
    if earlier and earlier.spec.recipients != spec.recipients and earlier.versions.exists():
        change.loosens.append("Calls or credentials go to another address than the one its tools were published for.")
    accounts = credentials.accounts(earlier.spec, earlier.secrets) if earlier else {}
    # One that can't be decrypted is being given again, and there is nothing to compare it with.
    left = {pair for pair in accounts.items() if pair[1] is not None} - credentials.accounts(spec, secrets).items()
    if earlier and left and earlier.versions.exists():
        change.loosens.append("Calls go to another tenant than the one its tools were published for.")
    sandbox, was = service.sandbox, earlier and earlier.sandbox
    if earlier and sandbox and not (was and was.destination == sandbox.destination) and earlier.versions.exists():
        change.loosens.append("Test runs go to a new sandbox, whose replies decide what can be published.")
    return change


def _tool_change(written: ToolSpec, service: Service, tool: Tool) -> ToolChange | None:
    source, complete = written.written(), service.spec.complete(written)
    if tool.current and not tool.is_retired:
        # Compared as JSON, since to Python 1 equals true.
        stored = exactjson.plain([tool.current.source, tool.current.complete])
        if exactjson.fingerprint(*stored) == exactjson.fingerprint(source, complete):
            return None
    spec, old = ToolSpec.read(complete), ToolSpec.read(tool.current.complete) if tool.current else None
    loosens = loosening.of_tool(old, spec)
    for *_, name in [] if old else spec.supplied:  # for a later version, any change to the call is called out
        if name in service.spec.arguments:
            loosens.append(f"It is sent the credential {name}, which a destination might store or pass on.")
    if tool.is_retired:
        loosens.insert(0, "It was retired, and agents can call it again.")
    comparison = evolution.compare(old, spec) if old else None
    return ToolChange(tool, source, complete, spec, old, loosens, service.destination, comparison=comparison)
