"""The call by which an agent asks for a tool to be listed."""

from typing import Annotated, Any

from django.urls import reverse
from pydantic import Field
from typing_extensions import TypedDict

from approvals import access
from catalog.changes import asking
from core.accounts.models import Actor
from lastcall.api.bodies import Body
from lastcall.api.exchange import Exchange
from lastcall.api.routing import endpoint


class DraftBody(Body):
    name: Annotated[str, Field(min_length=1, max_length=128)]
    description: Annotated[str, Field(max_length=4000)] = ""
    input_schema: dict[str, Any] | None = None


class DraftShape(TypedDict):
    name: str
    is_new: bool
    url: str


@endpoint("POST", "/drafts", body=DraftBody, gives=DraftShape)
async def ask_for_tool(exchange: Exchange, body: DraftBody) -> DraftShape:
    """Draft a tool that the agent runs itself, for a maintainer to finish and publish. It changes no existing tool."""

    def ask(actor: Actor) -> bool:
        return asking.ask_for(body.name, body.description, body.input_schema, by=access.agent(actor))

    is_new = await exchange.browse(ask)
    return {"name": body.name, "is_new": is_new, "url": exchange.site + reverse("tool", args=[body.name])}
