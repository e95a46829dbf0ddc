"""An agent asks for a function of its own to be listed. It gets a draft, which says nothing of what the tool does."""

from typing import Any

from pydantic import ValidationError

from catalog.changes import drafts
from catalog.masking import Marks
from catalog.models import LOCK, Draft, Service, Tool
from catalog.spec.services import Kind, ServiceSpec
from catalog.spec.tools import ToolSpec
from catalog.spec.values import problems_in
from core import exactjson, writes
from core.accounts.models import Agent
from core.audit.trail import record
from core.errors import Conflict, Forbidden, Invalid
from core.sql import lock_names

MOST_DRAFTS = 50  # for each agent
LARGEST_SCHEMA = 64_000  # bytes


def ask_for(name: str, description: str, input_schema: dict[str, Any] | None, *, by: Agent) -> bool:
    """Whether a draft was made. One that is there already is left as it is."""
    if not by.may_call(name):
        raise Forbidden(f"The agent {by.name} is not allowed to call {name}.", field="name")
    source = _source(name, f"agent-{by.pk}", description, input_schema)
    with writes.writing():
        lock_names([LOCK])
        tool = Tool.objects.filter(name=name).first()
        if tool and tool.current_id:
            raise Conflict(f"{name} has been published. Only a maintainer can change it.", code="published")
        if tool and hasattr(tool, "draft"):
            return False
        service = _own_service(source["service"], by)
        if Draft.objects.filter(service=service, tool__current=None).count() >= MOST_DRAFTS:
            raise Conflict(f"This agent has {MOST_DRAFTS} drafts waiting. A maintainer must publish or discard some.")
        drafts.save(tool or Tool.objects.create(name=name), service, source, over=None, by=by)
    return True


def _source(name: str, service: str, description: str, schema: dict[str, Any] | None) -> dict[str, Any]:
    source: dict[str, Any] = {"name": name, "service": service, "description": description}
    if schema is not None:
        if len(exactjson.encode(schema)) > LARGEST_SCHEMA:
            raise Invalid(f"input_schema is larger than {LARGEST_SCHEMA:,} bytes.", field="input_schema")
        if Marks(schema):
            raise Invalid("Only a maintainer can hide an argument from reviewers as a secret.", field="input_schema")
        source["input_schema"] = schema
    try:
        ToolSpec.read(source)
    except ValidationError as error:
        problem = problems_in(error)[0]
        raise Invalid(problem.message, field=problem.field) from None
    return source


def _own_service(name: str, agent: Agent) -> Service:
    """The agent doesn't choose it, since a service's defaults are part of what a tool does."""
    service = Service.objects.filter(name=name).first()
    if service is None:
        spec = ServiceSpec.read({"name": name, "kind": "agent"})
        service = Service.objects.create(name=name, kind=spec.kind, destination=spec.destination, source=spec.written())
        record("service.added", service.ref, actor=agent, name=service.name)
    if service.kind != Kind.AGENT:
        raise Conflict(f"The service {name}, which would hold this agent's drafts, is of kind {service.kind}.")
    return service
