"""A joint is where outputs feed an input. This says whether they fit, and what it takes to join them. Pure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations
from operator import attrgetter
from typing import Any

from catalog.compatibility import containment, syntax
from catalog.compatibility.containment import NOTHING, Document
from catalog.compatibility.syntax import Tokens
from catalog.spec.tools import ToolSpec
from core import exactjson

Path = tuple[str, ...]
Sources = Mapping[Path, Document]  # what an expression can read, such as ("steps", "a", "result")

STRING, NULL, OBJECT = ({"type": name} for name in ("string", "null", "object"))
ACTION_FIELDS = ["id", "key", "sent_at", "on_behalf_of"]
ACTION = OBJECT | {"properties": dict.fromkeys(ACTION_FIELDS, STRING), "required": ACTION_FIELDS}
PLAIN_OBJECT = {"type", "properties", "required", "additionalProperties", *containment.ANNOTATIONS}


class Kind(StrEnum):
    """What it takes to join the two ends, from least to most."""

    DIRECT = "direct"
    CEL = "cel"
    AGENT = "agent"


class Fit(StrEnum):
    FITS = "fits"
    UNPROVED = "unproved"
    MISFIT = "misfit"


@dataclass(frozen=True)
class Joint:
    kind: Kind
    fit: Fit
    message: str = ""


@dataclass(frozen=True)
class _Value:
    name: str
    schema: Document  # it admits at least all that the value can be
    is_there: bool = True


def of_tool(tool: ToolSpec, catalog: Mapping[str, ToolSpec]) -> dict[str, Joint]:
    """A tool's joints with its `before`, probe and compensation, by the key that names each."""
    sources: dict[Path, Document] = {
        ("action",): ACTION,
        ("args",): schema_of(tool, "input"),
        ("result",): schema_of(tool, "output"),
    }
    if tool.before and tool.before.tool in catalog:
        sources["before",] = schema_of(catalog[tool.before.tool], "output")
    found = {}
    for key, name in tool.named_tools.items():
        if name in catalog:
            arguments = attrgetter(key)(tool).arguments
            found[key] = examine(arguments.source if arguments else "{}", sources, catalog[name])
    return found


def schema_of(tool: ToolSpec, end: str) -> Document:
    schema = getattr(tool, f"{end}_schema")
    return schema.document if schema else {}


def examine(source: str, sources: Sources, consumer: ToolSpec, given: Mapping[str, Any] | None = None) -> Joint:
    """`source` makes the consumer's arguments. With `given`, it is merged over those, as an adapter is."""
    tokens, fitting = syntax.read(source), _Fitting(sources, consumer, given)
    if (entries := syntax.entries(tokens)) is not None:
        found = list(fitting.of_entries(entries))
        is_direct = all((syntax.path(value) or ())[-1:] == (name,) for name, value in entries.items())
    elif whole := fitting.read(tokens):
        found, is_direct = list(fitting.of_whole(whole)), True
    else:
        found, is_direct = [_unproved("The arguments are computed, so they can only be checked at the call.")], False
    kinds = [Kind.DIRECT if is_direct else Kind.CEL, *(joint.kind for joint in found)]
    fit = max((joint.fit for joint in found), key=list(Fit).index, default=Fit.FITS)
    told = sorted((joint for joint in found if joint.fit == fit), key=lambda joint: joint.kind != Kind.AGENT)
    return Joint(max(kinds, key=list(Kind).index), fit, " ".join(joint.message for joint in told[:3]))


def _unproved(message: str) -> Joint:
    return Joint(Kind.DIRECT, Fit.UNPROVED, message)


def _is_prose(schema: Document) -> bool:
    schema = containment.resolved(schema)
    return schema.get("type") == "string" and not schema.keys() & {"enum", "const", "pattern", "format"}


def _is_arguments(start: Path) -> bool:
    return start == ("args",) or start[2:] == ("arguments",)


def _may_lose_a_field(value: Document, wanted: Document, depth: int = 4) -> bool:
    """Whether a required field could be null, at any depth, and so be dropped when the value is merged."""
    wanted = containment.resolved(wanted)
    if any(not containment.are_disjoint(containment.member(value, name), NULL) for name in wanted.get("required", ())):
        return True
    return any(
        depth == 0 or _may_lose_a_field(containment.member(value, name), containment.member(wanted, name), depth - 1)
        for name in wanted.get("properties", ())
    )


class _Fitting:
    """Holds what an expression gives against a tool's input schema. A field that fits yields nothing."""

    def __init__(self, sources: Sources, consumer: ToolSpec, given: Mapping[str, Any] | None) -> None:
        self.sources, self.consumer, self.is_merged, self.given = sources, consumer, given is not None, given or {}
        self.wanted = containment.resolved(schema_of(consumer, "input"))
        supplied = {*self.given, *consumer.fixed, consumer.key and consumer.key.argument}
        self.required = [name for name in self.wanted.get("required", ()) if name not in supplied]

    def read(self, tokens: Tokens) -> _Value | None:
        path = syntax.path(tokens) or ()
        start = next((path[:length] for length in range(len(path), 0, -1) if path[:length] in self.sources), None)
        if not start:
            return None
        schema = self.sources[start]
        if schema and _is_arguments(start):  # they are a map, whether or not their schema says so
            schema = schema | OBJECT
        return _Value(".".join(path), *containment.at(schema, path[len(start) :]))

    def of_entries(self, entries: dict[str, Tokens]) -> Iterator[Joint]:
        yield from (self._lacking(name, Fit.MISFIT) for name in self.required if name not in entries)
        for name, tokens in entries.items():
            if (name,) in self.consumer.supplied:
                yield Joint(
                    Kind.CEL, Fit.MISFIT, f"{self.consumer.name} gets {name} from its service, so leave it out."
                )
            elif (constant := syntax.constant(tokens)) is not None:
                yield from self._of_field(name, _Value(exactjson.dumps(constant), {"enum": [constant]}))
            elif value := self.read(tokens):
                yield from self._of_field(name, value)
            elif gathered := self._gathered(tokens):
                yield from self._of_gathering(name, gathered)
            else:
                yield _unproved(f"{name} is computed, so it can only be checked at the call.")
        yield from self._of_the_rest()

    def of_whole(self, whole: _Value) -> Iterator[Joint]:
        schema = containment.resolved(whole.schema)
        if containment.are_disjoint(schema, OBJECT):
            kind = Kind.AGENT if _is_prose(schema) else Kind.CEL
            yield Joint(kind, Fit.MISFIT, f"{whole.name} is not a map of arguments.{self._advice(kind)}")
            return
        if not schema:
            yield _unproved(f"No schema describes {whole.name}.")
            return
        declared = [*schema.get("properties", ()), *schema.get("required", ())]
        for name in self.required:
            if name not in declared:
                is_ruled_out = containment.member(schema, name) == NOTHING
                yield self._lacking(name, Fit.MISFIT if is_ruled_out else Fit.UNPROVED)
        for name in dict.fromkeys(declared):
            value = _Value(f"{whole.name}.{name}", *containment.at(schema, [name]))
            yield from self._of_field(name, value, may_be_left_out=name not in self.required)
        could_stray = "additionalProperties" in self.wanted or self.wanted.get("properties", {}).keys() - declared
        if could_stray and (schema.get("additionalProperties") is not False or "patternProperties" in schema):
            yield _unproved(f"{whole.name} may hold fields that its schema doesn't describe.")
        if not whole.is_there:
            yield _unproved(f"{whole.name} may be missing.")
        elif schema.get("type") != "object":
            yield _unproved(f"{whole.name} may not be a map.")
        yield from self._of_the_rest()

    def _of_the_rest(self) -> Iterator[Joint]:
        schema = schema_of(self.consumer, "input")
        if self.consumer.input_schema is None:
            yield _unproved(f"{self.consumer.name} has no input schema.")
        elif schema.keys() - PLAIN_OBJECT or not containment.is_self_contained(schema):
            yield _unproved(f"{self.consumer.name} has rules across its arguments.")

    def _of_field(self, name: str, value: _Value, *, may_be_left_out: bool = False) -> Iterator[Joint]:
        wanted, takes = containment.member(self.wanted, name), f"what {self.consumer.name} takes as {name}"
        # In a merge a null removes the field, and a map is laid over the one that is there.
        is_altered = self.is_merged and (
            isinstance(self.given.get(name), dict) or not containment.are_disjoint(value.schema, NULL)
        )
        may_be_absent = may_be_left_out and not value.is_there
        if value.schema == NOTHING and not may_be_absent:
            yield Joint(Kind.CEL, Fit.MISFIT, f"There is never a {value.name}: its schema rules that out.")
        elif not (is_altered or may_be_absent) and containment.are_disjoint(value.schema, wanted):
            is_whole_output = tuple(value.name.split(".")) in self.sources
            kind = Kind.AGENT if is_whole_output and _is_prose(value.schema) else Kind.CEL
            yield Joint(kind, Fit.MISFIT, f"{value.name} can never be {takes}.{self._advice(kind)}")
        elif not value.schema:
            yield _unproved(f"No schema describes {value.name}.")
        elif is_altered or not containment.covers(wanted, value.schema):
            yield _unproved(f"{value.name} may not be {takes}.")
        elif not (value.is_there or may_be_left_out):
            yield _unproved(f"{value.name} may be missing.")
        elif self.is_merged and _may_lose_a_field(value.schema, wanted):
            yield _unproved(f"{value.name} may hold a null where a field is required, and an adapter drops nulls.")

    def _lacking(self, name: str, fit: Fit) -> Joint:
        wanted, opening = containment.member(self.wanted, name), f"{self.consumer.name} requires {name}"
        offers = [
            ".".join((*start, field))
            for start, schema in self.sources.items()
            for field in containment.resolved(schema).get("properties", ())
            if start != ("action",)
            and start[2:] != ("arguments",)
            and not containment.are_disjoint(containment.member(schema, field), wanted)
        ]
        if offers:
            best = next((offer for offer in offers if offer.endswith(f".{name}")), offers[0])
            return Joint(Kind.CEL, fit, f"{opening}, which it isn't given. CEL could supply it, as from {best}.")
        outputs = [schema for start, schema in self.sources.items() if start[2:] != ("arguments",)]
        if not (self.is_merged and outputs and all(outputs)):
            return Joint(Kind.CEL, fit, f"{opening}, which it isn't given.")
        return Joint(Kind.AGENT, fit, f"{opening}, and no field that feeds it could be that.{self._advice(Kind.AGENT)}")

    def _advice(self, kind: Kind) -> str:
        if kind == Kind.AGENT and self.is_merged:
            return " This joint needs another agent as its adapter: put a step that calls one in between."
        return " Convert it in CEL." if kind == Kind.CEL else ""

    def _gathered(self, tokens: Tokens) -> list[_Value]:
        """The members of `[a.x, b.x]` or of `a.list + b.list`, where the same field comes from several steps."""
        within = syntax.inside(tokens, "[")
        parts = syntax.split(tokens, "+") if within is None else syntax.split(within, ",")
        values = [value for part in parts if (value := self.read(part))]
        if len(values) < max(2, len(parts)) or len({(syntax.path(part) or ())[2:] for part in parts}) > 1:
            return []
        if not all(value.name.startswith("steps.") for value in values):
            return []
        if within is not None:
            return values
        if any(containment.resolved(value.schema).get("type") != "array" for value in values):
            return []
        return [_Value(f"{value.name}[]", containment.items(value.schema), value.is_there) for value in values]

    def _of_gathering(self, name: str, values: list[_Value]) -> Iterator[Joint]:
        wanted = containment.resolved(written := containment.member(self.wanted, name))
        each = containment.items(wanted)
        alike = list({exactjson.fingerprint(value.schema): value for value in values}.values())
        if containment.are_disjoint(wanted, {"type": "array"}):
            yield Joint(Kind.CEL, Fit.MISFIT, f"{self.consumer.name} doesn't take a list as {name}.")
        # A gatherer that describes its members has said what compatible means.
        is_described = bool(each) and all(containment.covers(each, value.schema) for value in alike)
        for one, other in combinations(() if is_described or "prefixItems" in wanted else alike, 2):
            if containment.are_disjoint(one.schema, other.schema):
                message = f"{name} gathers {one.name} and {other.name}, whose outputs are not compatible."
                yield Joint(Kind.CEL, Fit.MISFIT, f"{message} Bring them to one shape in CEL.")
                return
        for value in alike:
            if containment.are_disjoint(value.schema, each) and not value.name.endswith("[]"):
                yield Joint(Kind.CEL, Fit.MISFIT, f"{value.name} can never be one of {self.consumer.name}'s {name}.")
        is_plain = {*written, *wanted} <= {"$ref", "type", "items", *containment.ANNOTATIONS}
        is_one_shape = len(alike) == 1 and alike[0].schema and not each
        if not ((is_described or is_one_shape) and is_plain and all(value.is_there for value in values)):
            yield _unproved(f"The outputs that {name} gathers can't be proved compatible with it and each other.")
