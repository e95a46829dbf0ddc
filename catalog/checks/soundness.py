"""Whether a tool's answers can work: with each other, with its service, and with the tools that it names."""

from collections.abc import Collection, Iterator, Mapping

from catalog.checks import references, sampling
from catalog.compatibility import joints
from catalog.connectors import fit
from catalog.schemas import Problem
from catalog.spec.services import ServiceSpec
from catalog.spec.tools import Repeat, ToolSpec, Undo
from core.wording import suggestion

WRITES_ONLY = ("before", "point_of_no_return", "compensation", "reconcile", "identity", "repeat_window", "hold", "key")


def problems(
    tool: ToolSpec, catalog: Mapping[str, ToolSpec], services: Mapping[str, ServiceSpec], names: Collection[str]
) -> Iterator[Problem]:
    """`catalog` holds at least the tools that this one names, and `names` are offered in place of a misspelt one."""
    yield from fit.against_service(tool, services[tool.service])
    yield from _of_expressions(tool, catalog)
    yield from sampling.problems(tool, catalog, services)
    yield from _among_answers(tool) if tool.writes else _of_a_read(tool)
    yield from _of_artifacts(tool)
    for key, joint in joints.of_tool(tool, catalog).items():
        if joint.fit == joints.Fit.MISFIT:
            yield Problem(f"{key}.arguments", joint.message)
    for key, name in tool.named_tools.items():
        if name not in catalog:
            yield Problem(f"{key}.tool", f"There is no published tool named {name}.{suggestion(name, names)}")
            continue
        other = catalog[name]
        kind = services[other.service].kind
        if key == "compensation":
            if not other.writes:
                yield Problem("compensation.tool", f"{name} only reads, so it can't compensate for anything.")
        elif other.writes:
            yield Problem(f"{key}.tool", f"{name} writes. A probe or a `before` tool must be read_only.")
        elif other.artifacts:
            yield Problem(f"{key}.tool", f"{name} takes a file, which a probe or a `before` read can't hand on.")
        elif not kind.is_called:
            yield Problem(f"{key}.tool", f"Lastcall must be able to call {name} itself, but its service is {kind}.")


def _of_artifacts(tool: ToolSpec) -> Iterator[Problem]:
    request = tool.request
    for name in tool.artifacts:
        is_in_body = not request or name == request.body or (request.has_body and name not in request.placed)
        if not is_in_body or name in tool.fixed:
            yield Problem(f"artifacts.{name}", "A file comes from the agent, and travels in the request's body.")


def _of_expressions(tool: ToolSpec, catalog: Mapping[str, ToolSpec]) -> Iterator[Problem]:
    own = {key: schema.document for key in ("input_schema", "output_schema") if (schema := getattr(tool, key))}
    others = {key: catalog[name].output_schema for key, name in tool.named_tools.items() if name in catalog}
    shapes = references.shapes(own, {key: schema.document for key, schema in others.items() if schema})
    for field, expression in references.expressions_in(tool):
        yield from references.problems(field, expression, shapes)


def _of_a_read(tool: ToolSpec) -> Iterator[Problem]:
    if tool.repeat != Repeat.SAFE:
        yield Problem("repeat", "A read_only tool is always safe to repeat.")
    if tool.outcomes.pending_when:
        yield Problem("outcomes.pending_when", "A read_only tool has no effect to wait for.")
    for key in WRITES_ONLY:
        if key in tool.model_fields_set:
            yield Problem(key, "This only applies to a tool that writes, and this one is read_only.")


def _among_answers(tool: ToolSpec) -> Iterator[Problem]:
    limit, reconcile = tool.point_of_no_return, tool.reconcile
    if tool.undo == Undo.IRREVERSIBLE:
        if tool.compensation:
            yield Problem("compensation", "An irreversible tool has none. Set `undo` to compensable or reversible.")
        if limit and (limit.after or limit.when):
            yield Problem("point_of_no_return", "For an irreversible tool it is the moment of sending.")
    elif not tool.compensation:
        yield Problem("compensation", f"A {tool.undo} tool must name the tool that compensates for it.")
    if tool.compensation and tool.compensation.unchanged_when and not tool.before:
        yield Problem("compensation.unchanged_when", "`now` is a fresh `before` read, so name a tool in `before`.")
    if tool.repeat == Repeat.WITH_KEY:
        if not tool.key:
            yield Problem("key", "`repeat: with_key` needs a key, such as {header: Idempotency-Key, kept_for: 24h}.")
        elif not tool.key.kept_for:
            yield Problem("key.kept_for", "Say how long the destination remembers a key, such as 24h.")
    probes_limit = bool(limit and limit.when and limit.when.mentions("probe", "status", "headers", "text", "is_error"))
    if probes_limit and not reconcile.probe:
        yield Problem("point_of_no_return.when", "This reads `probe`, so name one in `reconcile.probe`.")
    if reconcile.probe and not (reconcile.applied_when or reconcile.absent_when or probes_limit):
        yield Problem("reconcile.applied_when", "Say what in the probe's reply shows that the call took effect.")
