"""Whether callers of one version can rely on the next: it may ask less of them, and promise them more. Pure."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from catalog.compatibility import containment, implication
from catalog.compatibility.containment import Document
from catalog.compatibility.joints import schema_of
from catalog.schemas import Caution, Problem
from catalog.spec.shapes import PLACEHOLDER
from catalog.spec.tools import ToolSpec
from core import exactjson


class Verdict(StrEnum):
    COMPATIBLE = "compatible"
    UNPROVED = "can't be proved"
    BREAKING = "breaking"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    clause: str
    message: str


@dataclass(frozen=True)
class Comparison:
    findings: tuple[Finding, ...] = ()

    @property
    def verdict(self) -> Verdict:
        return max((found.verdict for found in self.findings), key=list(Verdict).index, default=Verdict.COMPATIBLE)


def compare(old: ToolSpec, new: ToolSpec) -> Comparison:
    found = [*_of_schemas(old, new), *_of_rules(old, new)]
    if new.meaning != old.meaning:
        found.append(Finding(Verdict.BREAKING, "meaning", "Its meaning is declared to have changed."))
    if _demands(new) != _demands(old):
        message = "The call is built differently, so arguments that could be sent may no longer be."
        found.append(Finding(Verdict.UNPROVED, "request", message))
    return Comparison(tuple(found))


def problems(old: ToolSpec, new: ToolSpec, comparison: Comparison) -> Iterator[Problem]:
    if new.version < old.version:
        yield Problem("version", f"It is at version {old.version}, and a major version never goes down.")
    for found in comparison.findings if new.version <= old.version else ():
        if found.verdict == Verdict.BREAKING:
            advice = f"To publish it, raise `version` to {old.version + 1}."
            yield Problem(found.clause, f"This is a breaking change. {found.message} {advice}")
        else:
            yield Caution(found.clause, f"It can't be proved compatible. {found.message}")


def _of_schemas(old: ToolSpec, new: ToolSpec) -> Iterator[Finding]:
    for end, wider, narrower in (("input", new, old), ("output", old, new)):
        wide, narrow = schema_of(wider, end), schema_of(narrower, end)
        if exactjson.fingerprint(wide) == exactjson.fingerprint(narrow):  # to Python, 1 is true
            continue
        # Arguments are always a map. That isn't added to a schema that a part of it could refer back to.
        if end == "input" and containment.is_self_contained(narrow):
            narrow = {"type": "object"} | narrow
        yield from _of_schema(f"{end}_schema", wide, narrow)


def _of_schema(key: str, wide: Document, narrow: Document) -> Iterator[Finding]:
    is_input = key == "input_schema"
    if not wide or (covers := containment.covers(wide, narrow)):
        return
    if covers is None:
        yield Finding(Verdict.UNPROVED, key, "The two schemas use keywords that can't be compared.")
    elif containment.covers(containment.without_news(wide, narrow), narrow):
        message = (
            "It describes a field that was free before, so a caller who already sends that may be refused."
            if is_input
            else "It no longer describes an optional field, so a caller who reads that may get anything."
        )
        yield Finding(Verdict.UNPROVED, key, message)
    else:
        place, demand = containment.parting(wide, narrow, "arguments" if is_input else "result")
        message = f"{place} is now held to `{demand}`." if is_input else f"{place} is no longer held to `{demand}`."
        yield Finding(Verdict.BREAKING, key, message)


def _of_rules(old: ToolSpec, new: ToolSpec) -> Iterator[Finding]:
    for key, given, asked, message in (
        ("preconditions", old, new, "It asks more of a caller: {}."),
        ("postconditions", new, old, "It no longer promises {}."),
        ("invariants", new, old, "It no longer promises {}."),
    ):
        rules = [clause.rule for clause in getattr(asked, key)]
        known, wanted = implication.conjuncts(one.rule for one in getattr(given, key)), implication.conjuncts(rules)
        dropped = [part for part in known if part not in wanted]
        for rule in rules:
            news = [part for part in implication.conjuncts([rule]) if not implication.follows(part, known)]
            if not all(implication.may_reword(part, dropped) for part in news):
                yield Finding(Verdict.BREAKING, key, message.format(f"`{rule.source}`"))
            elif news:
                yield Finding(Verdict.UNPROVED, key, f"`{rule.source}` differs from the rule in the other version.")
            elif "before" in rule.variables and _read_first(old) != _read_first(new):
                yield Finding(Verdict.UNPROVED, key, f"`{rule.source}` reads `before`, which has changed.")


def _read_first(tool: ToolSpec) -> Any:
    return tool.before and (tool.before.tool, tool.before.arguments)


def _demands(tool: ToolSpec) -> Any:
    """All that can make building the call refuse its arguments."""
    own = (exactjson.fingerprint(tool.fixed), tool.from_service, tool.key and tool.key.argument, tool.artifacts)
    if not (request := tool.request):
        return own
    places = (set(PLACEHOLDER.findall(request.path)), request.query, request.headers, request.body, request.has_body)
    return (*own, *places, request.styles, request.add, request.add and _read_first(tool), tool.encoding, tool.writes)
