"""A re-import: what changed upstream since the last one, laid over what the maintainer has made of it."""

from typing import Any

from catalog.importers.sources import Document
from core import exactjson

ABSENT: Any = object()


def merge(base: Document | None, ours: Document, theirs: Document) -> tuple[Document, list[Document]]:
    """The merged tool, and each upstream change. Where both sides changed a value, the maintainer's is `kept`."""
    changes: list[Document] = []
    if base is not None:
        return _merged(base, ours, theirs, (), changes), changes
    # A tool that was written by hand shares no history with the source, so its parts are only compared whole.
    for key, value in theirs.items():
        if not _same(ours.get(key, ABSENT), value):
            changes.append(change((key,), ABSENT, value, kept=key in ours))
    return ours | theirs | ours, changes


def change(path: exactjson.Path, old: Any, new: Any, *, kept: bool) -> Document:
    old, new = (None if side is ABSENT else side for side in (old, new))
    return {"key": exactjson.field_name(path), "old": old, "new": new, "kept": kept}


def _same(one: Any, other: Any) -> bool:
    if one is ABSENT or other is ABSENT:
        return one is other
    return bool(one == other) and exactjson.fingerprint(one) == exactjson.fingerprint(other)  # to Python, 1 is true


def _merged(base: Any, ours: Any, theirs: Any, path: exactjson.Path, changes: list[Document]) -> Any:
    if _same(base, theirs):
        return ours
    if all(isinstance(side, dict) for side in (base, ours, theirs)):
        members = {}
        for key in ours | theirs | base:
            was, mine, now = (side.get(key, ABSENT) for side in (base, ours, theirs))
            members[key] = _merged(was, mine, now, (*path, key), changes)
        return {key: value for key, value in members.items() if value is not ABSENT}
    if path[-1] == "required" and all(side is ABSENT or isinstance(side, list) for side in (base, ours, theirs)):
        changes.append(change(path, base, theirs, kept=False))
        was, mine, now = ([] if side is ABSENT else side for side in (base, ours, theirs))
        names = [name for name in mine if name in now or name not in was]
        return names + [name for name in now if name not in was and name not in mine] or ABSENT
    kept = not _same(base, ours) and not _same(ours, theirs)
    changes.append(change(path, base, theirs, kept=kept))
    return ours if kept else theirs
