"""Showing what a change to the catalog changes."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice
from typing import Any

from catalog import documents
from catalog.changes.plans import Plan
from catalog.compatibility.joints import Fit
from catalog.spec.tools import ToolSpec
from core.wording import counted


def lines(old: dict[str, Any] | None, new: dict[str, Any], *, context: int = 2) -> list[str]:
    """A unified diff of two documents as YAML, without its file names."""
    before, after = (documents.dump(_in_order(side)).splitlines() if side else [] for side in (old, new))
    return list(islice(unified_diff(before, after, lineterm="", n=context), 2, None))


def _in_order(document: dict[str, Any]) -> dict[str, Any]:
    """A draft's keys are in whatever order they were given, which is no change."""
    order = {key: place for place, key in enumerate(ToolSpec.model_fields)}
    return dict(sorted(document.items(), key=lambda item: order.get(item[0], len(order))))


def of_plan(plan: Plan, *, detailed: bool) -> Iterator[str]:
    for change in plan.services:
        yield f"service {change.service.name}: {'changed' if change.old else 'new'}"
        yield from (f"  loosens safety: {reason}" for reason in change.loosens)
        if detailed:
            yield from lines(change.old, change.service.source) or ["  (a stored credential)"]
    for revised in plan.tools:
        old = revised.tool.current
        yield f"tool {revised.tool.name}: version {old.number + 1 if old else 1}"
        if old:  # a first version's answers are all in the file that is being applied
            yield from (f"  loosens safety: {reason}" for reason in revised.loosens)
        if revised.comparison:
            major = f", as {revised.tool.name}@{revised.spec.version}" if revised.is_new_major else ""
            yield f"  verdict: {revised.comparison.verdict}{major}"
            yield from (f"  {found.clause}: {found.message}" for found in revised.comparison.findings if major)
        yield from (f"  warning: {caution.field}: {caution.message}" for caution in revised.cautions)
        if detailed:
            yield from lines(old.complete if old else None, revised.complete)
    for name, suite in plan.suites.items():
        yield f"tests {name}: {counted(len(suite.get('cases', ())), 'case')}"
    for name, key, joint in plan.joints:
        if joint.fit == Fit.UNPROVED:
            yield f"joint {name} to its {key}: can't be proved. {joint.message}"
    yield from (f"retires {ending.label}: {ending.why}" for ending in plan.endings)
    yield from (f"contract {contract.label}" for contract in plan.contracts)
