"""Whether a tool's sampled clauses and targets can work, and whether a change to them watches less."""

from collections.abc import Iterator, Mapping

from catalog.schemas import Problem
from catalog.spec.services import ServiceSpec
from catalog.spec.tools import ToolSpec


def problems(tool: ToolSpec, catalog: Mapping[str, ToolSpec], services: Mapping[str, ServiceSpec]) -> Iterator[Problem]:
    if tool.health.target and not (tool.postconditions or tool.invariants or tool.output_schema):
        yield Problem("health.target", "This is a target for postconditions or an output schema, and it has neither.")
    if tool.health.when_below == "ask" and not (tool.health.target or tool.sampled):
        yield Problem("health.when_below", "There is no target to fall below. Set `health.target`, or sample a clause.")
    for index, sampled in enumerate(tool.sampled):
        if any(earlier.clause == sampled.clause for earlier in tool.sampled[:index]):
            yield Problem(f"sampled[{index}].clause", "This clause is given twice.")
        if not (name := sampled.critic):
            continue
        field = f"sampled[{index}].critic"
        if name not in catalog:
            yield Problem(field, f"There is no published tool named {name}.")
        elif catalog[name].writes:
            yield Problem(field, f"{name} writes. A critic must be read_only.")
        elif catalog[name].artifacts:
            yield Problem(field, f"{name} takes a file, which can't be handed on to a critic.")
        elif not (kind := services[catalog[name].service].kind).is_called:
            yield Problem(field, f"Lastcall must be able to call {name} itself, but its service is {kind}.")


def loosened(old: ToolSpec, new: ToolSpec) -> Iterator[str]:
    was, now = old.health, new.health
    if was.when_below == "ask" and now.when_below != "ask":
        yield "A fall below target no longer puts it under approval."
    if (now.target or 0) < (was.target or 0) or ((was.target or old.sampled) and now.over > was.over):
        yield "More results may break the contract before a fall is noticed."
    kept = {sampled.clause: sampled for sampled in new.sampled}
    for sampled in old.sampled:
        after = kept.get(sampled.clause)
        if not after or after.rate < sampled.rate or after.target < sampled.target:
            yield f"A sampled clause is gone, changed or asks for less: {sampled.clause}"
        elif after.critic and after != sampled.model_copy(update={"rate": after.rate, "target": after.target}):
            yield f"A new or changed critic judges a sampled clause: {sampled.clause}"
