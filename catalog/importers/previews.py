"""What an import would do. Working it out writes nothing."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from pydantic import ValidationError

from catalog.connectors import fit
from catalog.importers import merging, targets
from catalog.importers.formats import reading
from catalog.importers.guesses import ownership, splits, suggestions
from catalog.importers.guesses.partners import Partners
from catalog.importers.names import Names, latest, tidy
from catalog.importers.sources import Document, Operation, Place, Skipped, Source, Unsupported, ensure_few_enough
from catalog.models import Service, Tool
from catalog.spec.services import Kind, ServiceSpec
from catalog.spec.tools import ToolSpec
from catalog.spec.values import problems_in
from core import exactjson
from core.errors import Invalid


@dataclass
class Entry:
    name: str
    operation: Operation
    imported: Document  # the tool as the source has it
    tool: Tool | None
    split: splits.Split | None  # one that is on offer
    notes: list[str]
    document: Document = field(default_factory=dict)  # the draft
    offered: list[Document] = field(default_factory=list)  # all that the source suggests
    suggestions: list[Document] = field(default_factory=list)  # those that are still open
    changes: list[Document] = field(default_factory=list)

    @property
    def status(self) -> str:
        return "new" if not self.tool else "changed" if self.changes else "unchanged"


@dataclass
class Preview:
    source: Source
    service: ServiceSpec
    existing: Service | None
    based_on: str
    entries: list[Entry] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)  # imported earlier, and not now
    candidates: list[ownership.Candidate] = field(default_factory=list)

    @property
    def lacking(self) -> dict[Place, str]:
        """What the service must still be given, by its place there."""
        lacking = targets.lacking(self.service, self.source.credentials)
        for candidate in self.candidates:
            lacking |= self.lacking_for(candidate) if candidate.is_supplied else {}
        return lacking

    def lacking_for(self, candidate: ownership.Candidate) -> dict[Place, str]:
        return targets.lacking(self.service, candidate.places({entry.operation.id for entry in self.entries}))

    def candidates_in(self, entry: Entry) -> list[ownership.Candidate]:
        return [one for one in self.candidates if entry.operation.id in one.tools]

    @property
    def to_draft(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.status != "unchanged"]


def revision() -> str:
    tools = Tool.objects.order_by("pk").values_list("name", "current_id", "is_retired", "draft__revision")
    return exactjson.fingerprint(list(tools), list(Service.objects.order_by("pk").values_list("source")))


def preview(
    content: bytes,
    target: targets.Target,
    *,
    is_chosen: Callable[[str], bool] = lambda name: True,
    is_split: Callable[[str], bool] = lambda name: False,
    is_supplied: Mapping[str, bool] | None = None,
) -> Preview:
    """The first two choices are asked of the name that a preview without them shows. The last is by argument."""
    based_on, existing = revision(), target.existing()
    source = reading.read(content, existing.spec if existing else None, target.url)
    service = existing.spec if existing else target.new(source)
    if source.is_http and service.kind == Kind.MCP:
        raise Invalid(f"This file describes an HTTP API, and {service.name} is an MCP server. Name another service.")
    result = Preview(source, service, existing, based_on, skipped=list(source.skipped))
    names = Names(service.name, source.operations)
    result.candidates = ownership.settle(source.operations, service, _overruled(names) | dict(is_supplied or {}))
    seen: dict[str, Operation] = {}
    for operation, name, offer, asked_as in _named(result, names, is_split):
        seen[name] = operation
        ensure_few_enough(len(seen))
        try:
            if (tool := names.tools.get(name)) and tool.is_retired:
                raise Unsupported("It was retired here, and an import doesn't bring a tool back.")
            if not is_chosen(asked_as):
                raise Unsupported("It wasn't chosen.")
            result.entries.append(_entry(operation, name, tool, offer, service))
        except Unsupported as problem:
            result.skipped.append(Skipped(name, str(problem)))
    result.gone = [name for name, t in names.tools.items() if t.upstream and not t.is_retired and name not in seen]

    usable = {entry.name for entry in result.entries} | {name for name, t in names.tools.items() if not t.is_retired}
    partners = Partners({name: operation for name, operation in seen.items() if name in usable})
    for entry in result.entries:
        offered = [*suggestions.of_answers(entry.operation), *partners.of(entry.name)]
        entry.offered = [each for each in offered if service.kind.is_called or each["kind"] != "probe"]
        _merge(entry)
    return result


def _overruled(names: Names) -> dict[str, bool]:
    """What the maintainer chose at earlier imports."""
    earlier = (tool.upstream.get("overruled", {}) for tool in names.tools.values() if tool.upstream)
    return {name: is_supplied for choices in earlier for name, is_supplied in choices.items()}


def _named(
    result: Preview, names: Names, is_split: Callable[[str], bool]
) -> Iterator[tuple[Operation, str, splits.Split | None, str]]:
    identities = set()
    for operation in result.source.operations:
        if (identity := (operation.id, operation.route)) in identities:
            result.skipped.append(Skipped(operation.id, "An earlier tool in the file has the same name."))
            continue
        identities.add(identity)
        offer = splits.offer(operation)
        whole = "" if offer and names.was_split(operation) else names.assign(operation)
        if offer and (not whole or is_split(whole)):
            for part in splits.parts(operation, offer):
                name = names.assign(part)
                yield part, name, None, whole or name
        else:
            yield operation, whole, offer, whole


def _entry(
    operation: Operation, name: str, tool: Tool | None, offer: splits.Split | None, service: ServiceSpec
) -> Entry:
    document = {"name": name, "service": service.name} | operation.document
    if service.kind == Kind.MCP and name != operation.id:
        document["remote_name"] = operation.id
    if service.kind != Kind.HTTP:
        for key in ("request", "encoding", *(["key"] if "header" in document.get("key", ()) else [])):
            document.pop(key, None)
            operation.document.pop(key, None)
    elif "request" in document and service.defaults.encoding == "form":
        document.setdefault("encoding", "json")
    try:
        spec = ToolSpec.read(document)
    except ValidationError as error:
        problem = problems_in(error)[0]
        raise Unsupported(f"{problem.field}: {problem.message}") from None
    notes = list(dict.fromkeys(operation.notes))
    if not tool:
        # A value that the service lacks is asked for once, with its credentials.
        unfit = (found for found in fit.against_service(spec, service) if found.field != "from_service")
        notes += [f"Before it can be published: {found.message}" for found in unfit]
        if name != tidy(operation):
            notes.append(f"Another tool is already called {tidy(operation)}.")
    return Entry(name, operation, spec.written(), tool, offer, notes)


def _merge(entry: Entry) -> None:
    entry.document, entry.suggestions = entry.imported, entry.offered
    if not entry.tool or not (ours := latest(entry.tool)):
        return
    was = entry.tool.upstream or {}
    entry.document, entry.changes = merging.merge(
        exactjson.plain(was.get("document")), exactjson.plain(ours.source), entry.imported
    )
    if was and was["hints"] != entry.operation.hints:
        entry.changes.append(merging.change(("hints",), was["hints"], entry.operation.hints, kept=True))
    # One that was confirmed or dismissed isn't made again, nor is one about something that has been answered.
    waiting, earlier = getattr(ours, "suggestions", []), was.get("suggestions", [])
    answered = {key for key, value in entry.document.items() if value != entry.imported.get(key)}
    entry.suggestions = [
        offered
        for offered in entry.offered
        if (offered in waiting or offered not in earlier)
        and not answered & offered["changes"].keys()
        and entry.document.get("undo") != "read_only"
        and not (offered["changes"].get("undo") == "read_only" and answered & {"repeat", "reconcile", "before"})
    ]
    was_a_read = any(each["changes"].get("undo") == "read_only" for each in earlier)
    if was_a_read and entry.document.get("undo") == "read_only" and not suggestions.why_it_reads(entry.operation):
        why = "It is read_only here, but the source no longer says that it only reads."
        entry.notes.append(why)
        entry.suggestions = [suggestions.suggestion("answers", {"undo": "irreversible", "repeat": None}, why)]
