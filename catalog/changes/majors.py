"""A tool's earlier major versions, which agents can pin until they are retired."""

from collections.abc import Callable, Collection, Iterable, Sequence

from catalog.changes import drafts
from catalog.changes.plans import Ending, ToolChange
from catalog.checks import loosening
from catalog.models import OldMajor, Version
from catalog.schemas import Problem
from catalog.spec.tools import ToolSpec
from core import writes
from core.accounts.models import Actor
from core.audit.trail import record
from core.errors import Conflict


def at_stake(changes: Sequence[ToolChange], changed: Collection[str]) -> list[Version]:
    """The earlier majors that could be pinned after these changes, where their tool or one that it names changes."""
    rows = OldMajor.objects.filter(is_retired=False).select_related("version__tool").defer("version__tool__upstream")
    found = [
        row.version for row in rows if any(name in changed for name in (row.version.tool.name, *row.version.relies_on))
    ]
    return found + [change.tool.current for change in changes if change.tool.current and change.is_new_major]


def endings(
    versions: Iterable[Version], current: dict[str, ToolSpec], problems: Callable[[ToolSpec], list[Problem]]
) -> list[Ending]:
    """Those that would be a way round what the catalog now says, or whose joints no longer fit."""
    found = []
    for version in versions:
        old = ToolSpec.read(version.complete)
        now = current.get(old.name)
        if version.tool.is_retired or not now:
            reasons = ["Its tool was retired."]
        elif laxer := loosening.of_old_major(now, old):
            reasons = [f"It is less strict than the current version. {reason}" for reason in laxer]
        else:
            reasons = [f"It would no longer work, at {problem.field}: {problem.message}" for problem in problems(old)]
        if reasons:
            found.append(Ending(version, f"{old.name}@{old.version}", reasons[0]))
    return found


def keep(changes: Sequence[ToolChange], ended: Sequence[Ending], *, by: Actor) -> None:
    """Called while publishing, before the tools point to their new versions."""
    OldMajor.objects.bulk_create(OldMajor(version=change.tool.current) for change in changes if change.is_new_major)
    for ending in ended:
        _close(ending.version, ending.why, by)


def retire(name: str, major: str, *, by: Actor) -> None:
    with drafts.changing(by):
        rows = OldMajor.objects.filter(version__tool__name=name, is_retired=False).select_related("version__tool")
        if not (row := next((row for row in rows if str(row.version.major) == major), None)):
            raise Conflict(f"{name} has no such earlier version in use.")
        _close(row.version, f"{by.name} retired it.", by)


def _close(version: Version, why: str, by: Actor) -> None:
    writes.update(OldMajor(version=version), is_retired=True, why=why)
    record("tool.major_retired", version.tool.ref, actor=by, name=version.tool.name, major=version.major)
