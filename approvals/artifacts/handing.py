"""Handing a file on to a tool: checking it against what the tool takes, then putting it in the call."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from approvals.artifacts import files
from approvals.models import Action
from approvals.violations import Breach, Kind
from catalog.connectors import requests
from catalog.connectors.requests import Outbound
from catalog.spec.channels import ArtifactSpec
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.errors import Invalid


def breaches(agent_id: int, tool: ToolSpec, arguments: dict[str, Any]) -> Iterator[Breach]:
    for name, wanted in tool.artifacts.items():
        field = exactjson.field_name(["arguments", name])
        for message in _faults(agent_id, arguments[name], wanted, field) if name in arguments else ():
            yield Breach(Kind.INPUT_SCHEMA.value, f"artifacts.{name}", message, field)


def _faults(agent_id: int, reference: Any, wanted: ArtifactSpec, field: str) -> list[str]:
    # Another agent's file is answered like one that doesn't exist.
    if not (artifact := files.find(agent_id, reference)):
        return [f"{field} must be the reference of a file that this agent has uploaded with POST /artifacts."]
    if artifact.type not in wanted.types:
        types = " or ".join(files.MEDIA_TYPES[kind] for kind in wanted.types)
        return [f"{field} must be a file uploaded as {types}, and this one is {files.MEDIA_TYPES[artifact.type]}."]
    if artifact.size > wanted.max_bytes:
        return [f"{field} can be at most {wanted.max_bytes:,} bytes, and this file is {artifact.size:,}."]
    if not wanted.content_schema:
        return []
    problems = wanted.content_schema.problems(files.value_of(artifact.type, artifact.content), "file")
    return [f"In {field}: {problem.message}" for problem in problems]


def call_for(action: Action) -> Outbound:
    """The call, with each file in place of its reference. Raises `Invalid` if it can't be built."""
    tool, arguments, whole = action.spec, dict(action.arguments), None
    for name in tool.artifacts.keys() & arguments.keys():
        artifact = files.find(action.agent_id, arguments[name])
        if not artifact or hashlib.sha256(artifact.content).hexdigest() != artifact.sha256:
            raise Invalid(f"The stored file for {name} is not the one that was shown.", field=f"arguments.{name}")
        if tool.request and tool.request.body == name:
            whole = artifact
        elif tool.artifacts[name].sent_as == "text":
            arguments[name] = files.text_of(artifact.content)
        else:
            arguments[name] = base64.b64encode(artifact.content).decode()
    call = requests.build(tool, arguments, action.scope(), action.key)
    if not whole:
        return call
    return replace(
        call, body=bytes(whole.content), headers=call.headers | {"Content-Type": files.MEDIA_TYPES[whole.type]}
    )
