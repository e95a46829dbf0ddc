"""An import's outcome for the command line: as JSON, and as lines to read."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict

from catalog.importers.previews import Preview
from catalog.importers.sources import Document, Skipped
from core import exactjson
from core.wording import counted, shortened


def as_json(preview: Preview) -> Document:
    """Every operation in the source is in one of the two lists."""
    same = [Skipped(e.name, "It hasn't changed upstream.") for e in preview.entries if e.status == "unchanged"]
    drafted = [
        {
            "name": entry.name,
            "status": entry.status,
            "suggestions": entry.suggestions,
            "upstream_changes": entry.changes,
            "from_service": entry.document.get("from_service", []),
            "can_split_by": entry.split.argument if entry.split else None,
            "notes": entry.notes,
        }
        for entry in preview.to_draft
    ]
    return {"drafted": drafted, "skipped": [asdict(skipped) for skipped in preview.skipped + same]}


def lines(preview: Preview) -> Iterator[str]:
    for entry in preview.to_draft:
        yield f"{entry.status} {entry.name}"
        for change in entry.changes:
            old, new = (shortened(exactjson.dumps(change[side]), 80) for side in ("old", "new"))
            yield f"  {change['key']}: {old} -> {new}{' (yours is kept)' if change['kept'] else ''}"
        if supplied := entry.document.get("from_service"):
            yield f"  The service gives {', '.join(supplied)}."
        yield from (f"  {note}" for note in entry.notes)
        if entry.split:
            values = ", ".join(entry.split.values)
            yield f"  Its risk depends on {entry.split.argument} ({values}). --split {entry.name} makes a tool each."
    yield from (f"skipped {skipped.name}: {skipped.reason}" for skipped in preview.skipped)


def remarks(preview: Preview, *, is_done: bool) -> Iterator[str]:
    """What concerns the import as a whole."""
    name, drafted = preview.service.name, len(preview.to_draft)
    did = "Drafted" if is_done else "Would draft"
    yield (
        f"{did} {counted(drafted, 'tool')} for {name} from {preview.source.format}: "
        f"{len(preview.entries) - drafted:,} unchanged, {len(preview.skipped):,} skipped."
    )
    if drafted and not preview.existing:
        yield f"The service {name} is new: {preview.service.destination}."
    yield from preview.source.notes
    if doubtful := [one.name for one in preview.candidates if not (one.is_supplied or one.is_overruled)]:
        yield f"Left to the agent, though each may be a credential or a tenant: {', '.join(doubtful)}."
    if preview.lacking:
        places = ", ".join(".".join(place) for place in preview.lacking)
        yield f"The source asks for values that {name} doesn't have. Give it those that apply: {places}."
    if preview.gone:
        yield f"Imported earlier but not now, and left as they are: {', '.join(preview.gone)}."
    if drafted and is_done:
        yield "No agent can call a draft. Confirm its suggestions and publish it on the Catalog page."


def printable(report: Iterable[str]) -> str:
    """The source's own text is in these lines, and must not be able to steer a terminal."""
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in report)
