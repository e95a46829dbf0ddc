"""Turning what really happened into a case."""

from typing import Any

from approvals import violations
from approvals.intake.checks import check
from approvals.masking import masked
from approvals.models import Action, Understudy, Violation
from catalog import listings
from catalog.changes import drafts
from catalog.contracts import suites
from core import exactjson
from core.accounts.models import Actor
from core.errors import Invalid

OF_THE_INPUT = (Violation.Kind.INPUT_SCHEMA, Violation.Kind.PRECONDITION)


def from_action(action: Action, *, by: Actor) -> None:
    _ensure_kept(is_purged=action.purged_at is not None)
    was_refused = bool(action.error and action.error["code"] == "broken_contract")
    _add(action.tool, f"From action {action.pk}", action.arguments, masked(action).arguments, was_refused, by)


def from_violation(violation: Violation, *, by: Actor) -> None:
    _ensure_kept(is_purged=not violation.excerpt)
    shown, was_refused = violations.shown(violation).arguments, violation.kind in OF_THE_INPUT
    _add(violation.tool, f"From violation {violation.pk}", violation.arguments, shown, was_refused, by)


def _ensure_kept(*, is_purged: bool) -> None:
    if is_purged:
        raise Invalid("Its arguments are no longer kept, so it can't become a case.")


def _add(tool_name: str, name: str, real: Any, shown: Any, was_refused: bool, by: Actor) -> None:
    listing = listings.current([drafts.find(tool_name).tool.name]).get(tool_name)
    if not (listing and isinstance(real, dict)):
        raise Invalid("Only a call of a published tool, with a map of arguments, can become a case.")
    tool = listing.spec
    # A field may have been marked secret since. And a call that was denied for another reason was never checked.
    arguments = exactjson.plain(tool.input_schema.marks.masked(shown) if tool.input_schema else shown)
    side = "outside" if was_refused or check(Understudy.of(tool, real), tool).denial else "inside"

    def with_it(source: dict[str, Any]) -> dict[str, Any]:
        cases = source.get("cases", [])
        if any(case["name"] == name for case in cases):
            return source
        return source | {"cases": [*cases, {"name": name, "contract": side, "arguments": arguments}]}

    suites.change(tool_name, with_it, by=by)
