"""The list of tools."""

from typing import Any
from weakref import WeakKeyDictionary

from catalog import offered
from catalog.spec.services import Kind
from catalog.spec.tools import Repeat, Risk
from core.accounts.models import Actor
from lastcall.api import offers, shapes
from lastcall.mcp import builtins, schemas

RUN_IT_YOURSELF = (
    "You carry this out yourself: calling it asks for permission, which you then take with lastcall_claim."
)
SEMANTICS = ("runs_by", "undo", "repeat", "risk", "approval", "point_of_no_return", "compensation")


def _describe(offer: offers.Offer) -> dict[str, Any]:
    tool, gives = offer.tool, schemas.for_output(offer.output_schema)
    shape: Any = shapes.of_tool(offer)
    return {
        "name": tool.name,
        "description": f"{tool.description} {RUN_IT_YOURSELF if offer.kind == Kind.AGENT else ''}".strip(),
        "inputSchema": schemas.for_input(offer.input_schema, writes=tool.writes),
        **({"outputSchema": gives} if gives else {}),
        "annotations": {
            "readOnlyHint": not tool.writes,
            "destructiveHint": tool.writes and (tool.beyond_boundary or tool.risk == Risk.HIGH),
            "idempotentHint": tool.repeat == Repeat.SAFE,
        },
        "_meta": {"lastcall/semantics": {name: shape[name] for name in SEMANTICS}},
    }


_DESCRIPTIONS = offers.Descriptions(_describe)
_LISTS: WeakKeyDictionary[offered.Selection, list[Any]] = WeakKeyDictionary()


def listed(actor: Actor) -> list[Any]:
    """In one page, since many clients never ask for a second."""
    if (selection := offered.to(actor)) not in _LISTS:
        own = [tool for tool in selection.tools if tool.name not in builtins.BY_NAME]
        needs_permits = any(tool.kind == Kind.AGENT for tool in own)
        built_in = [tool.described for tool in builtins.BY_NAME.values() if needs_permits or not tool.is_for_permits]
        _LISTS[selection] = [*built_in, *_DESCRIPTIONS.of(offered.Selection(own))]
    return _LISTS[selection]
