"""Guessing which tool compensates for another, and which read would show whether it took effect."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator

from catalog.importers.guesses import verbs
from catalog.importers.guesses.suggestions import suggestion, why_it_reads
from catalog.importers.sources import Document, Operation
from catalog.spec.shapes import PLACEHOLDER

IDS = ("id", "sid", "uuid")
SCALARS = ("string", "integer", "number", "boolean")
MAX_CANDIDATES = 5


class Partners:
    """Indexed by route and by name, so that finding one doesn't mean looking at every tool."""

    def __init__(self, operations: dict[str, Operation]) -> None:
        self._operations = operations
        self._index: dict[object, list[str]] = defaultdict(list)
        for name, operation in operations.items():
            words = verbs.of(operation)
            self._index[operation.method, _shape(operation.path)].append(name)
            if operation.id != operation.route:
                self._index["get" if why_it_reads(operation) else verbs.verb(words), verbs.subject(words)].append(name)

    def of(self, name: str) -> Iterator[Document]:
        operation = self._operations[name]
        if why_it_reads(operation):
            return
        words, shape = verbs.of(operation), _shape(operation.path)
        action, subject = verbs.verb(words), verbs.subject(words)
        if {"and", "or"}.intersection(words):  # it may only have changed what a removal would destroy
            return
        undoing: list[object] = [(opposite, subject) for opposite in verbs.OPPOSITES.get(action, ())]
        is_nameless = operation.id == operation.route and operation.method == "POST" and not action
        if operation.method in ("POST", "PUT") and (action in verbs.MAKES or is_nameless) and not shape.endswith("}"):
            undoing.insert(0, ("DELETE", f"{shape}/{{}}"))
        reading: list[object] = [("GET", shape), ("get", subject)] if operation.method else [("get", subject)]
        for keys, suggest in ((undoing, _compensation), (reading, _probe)):
            others = [other for key in keys for other in self._index.get(key, ())[:MAX_CANDIDATES] if other != name]
            if found := next(filter(None, (suggest(operation, o, self._operations[o]) for o in others)), None):
                yield found


def _shape(path: str) -> str:
    return PLACEHOLDER.sub("{}", path).rstrip("/").removesuffix(".json")


def _argument(name: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.A) and name not in ("in", "null", "true", "false")
    return f"args.{name}" if is_plain else f"args[{json.dumps(name, ensure_ascii=False)}]"


def _map(bound: dict[str, str]) -> str:
    return "{" + ", ".join(f"{json.dumps(name, ensure_ascii=False)}: {value}" for name, value in bound.items()) + "}"


def _shared(operation: Operation, partner: Operation) -> dict[str, str]:
    """The partner's arguments that the first call is sure to have had: by place in the path, else by name."""
    names = {name: name for name in partner.arguments if name in operation.required}
    if _shape(partner.path).startswith(_shape(operation.path)):
        in_path = PLACEHOLDER.findall(operation.path)
        names = {name: name for name in names if name not in in_path}
        names |= dict(zip(PLACEHOLDER.findall(partner.path), in_path, strict=False))
    return {name: own for name, own in names.items() if own in operation.required and name in partner.arguments}


def _in_reply(name: str, operation: Operation, partner: Operation) -> str | None:
    """Where the result holds the id that the partner's argument asks for."""
    wanted, subject = verbs.words(name), verbs.subject(verbs.of(operation))
    is_own_id = all(word in IDS or verbs.singular(word) in subject for word in wanted)
    if not wanted or not (is_own_id or wanted[-1] in IDS or f"{{{name}}}" in partner.path):
        return None
    if operation.reply is None:
        return f"result.{wanted[-1]}" if is_own_id and wanted[-1] in IDS else None
    paths = sorted((path for path, kind in operation.reply.items() if kind not in ("object", "array")), key=len)
    for spelling in (wanted, *([[word] for word in IDS] if is_own_id else [])):
        for path in paths:
            wrapper, _, last = path.rpartition(".")
            is_the_thing = wrapper == "data" or set(verbs.subject(verbs.words(wrapper))) <= {*subject, "0"}
            if is_the_thing and verbs.words(last) == spelling:
                return f"result.{path}"
    return None


def _compensation(operation: Operation, name: str, partner: Operation) -> Document | None:
    bound = {argument: _argument(own) for argument, own in _shared(operation, partner).items()}
    for argument in partner.required or partner.arguments:
        if argument not in bound and (found := _in_reply(argument, operation, partner)):
            bound[argument] = found
    if not bound or not bound.keys() >= set(partner.required):
        return None
    compensation: Document = {"tool": name, "arguments": _map(bound)}
    why = f"{name} looks like its opposite."
    if doubt := _doubt(operation, partner, bound):
        compensation["review"] = True
        why += f" {doubt}, so a person would review each compensation."
    return suggestion("compensation", {"undo": "compensable", "compensation": compensation}, why)


def _doubt(operation: Operation, partner: Operation, bound: dict[str, str]) -> str:
    from_result = [path for path in bound.values() if path.startswith("result.")]
    if from_result and operation.reply is None:
        return f"The source doesn't describe the result, and {from_result[0]} is a guess"
    if any("[0]" in path for path in from_result):
        return "The result is a list, and this takes only its first item"
    if partner.method != "DELETE" and partner.arguments.keys() - bound.keys():
        return "It may need some of its optional arguments to find the right thing"
    return ""


def _probe(operation: Operation, name: str, reader: Operation) -> Document | None:
    """Only ever evidence that it took effect: whether absence can be trusted is for a maintainer to say."""
    shared = {argument: own for argument, own in _shared(operation, reader).items() if argument in reader.required}
    if not why_it_reads(reader) or not shared or shared.keys() != set(reader.required):
        return None
    action, same_place = verbs.verb(verbs.of(operation)), _shape(reader.path) == _shape(operation.path)
    if operation.method == "DELETE":
        if not same_place or not _shape(reader.path).endswith("}"):
            return None
        rule, why = "status == 404", f"Once it has taken effect, {name} should answer “not found”."
    elif action in verbs.CHANGES or operation.method in ("PUT", "PATCH"):
        body = operation.document.get("request", {}).get("body")
        fields = operation.arguments[body].get("properties", {}) if body else operation.arguments
        changed = fields.keys() - set(() if body else shared.values())
        if not any(reader.reply is None or reader.reply.get(field) in SCALARS for field in changed):
            return None
        if "list" in verbs.of(reader) or "search" in verbs.of(reader):
            return None
        sent = _argument(body) if body else "args"
        naming = "" if body else f"f in {json.dumps(list(shared.values()), ensure_ascii=False)} || "
        answered = "status == 200" if operation.method else "!is_error"
        rule = f"{answered} && {sent}.all(f, {naming}(f in probe && probe[f] == {sent}[f]))"
        why = f"{name} reads the same thing. If it shows every value that was sent, the change took effect."
    else:
        return None
    probe = {"tool": name, "arguments": _map({argument: _argument(own) for argument, own in shared.items()})}
    return suggestion("probe", {"reconcile": {"probe": probe, "applied_when": rule}}, why)
