"""The OpenAPI document, drawn from the table of calls."""

import inspect
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from lastcall.api.routing import PREFIX, Endpoint
from lastcall.api.shapes import ProblemShape

ABOUT = (
    "Send `Authorization: Bearer <token>` with every call: an agent's token to propose, or a person's to decide. "
    "Bodies are JSON of up to 1 MB, and errors are RFC 9457 problems. MCP clients use `/mcp` instead."
)
KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "required": True,
    "description": "Send the same key again to get the same thing back.",
    "schema": {"type": "string", "pattern": "^[!-~][ -~]{0,254}$"},
}
PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": "`wait=30` holds the reply for up to 30 seconds, until there is an outcome or the agent must act.",
    "schema": {"type": "string"},
}
FILE = {"type": "string", "format": "binary"}
ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}


def document(endpoints: list[Endpoint]) -> dict[str, Any]:
    shapes = {ProblemShape, *(shape for call in endpoints for shape in (call.gives, call.body) if shape)}
    found, definitions = TypeAdapter.json_schemas(
        [(shape, "validation", TypeAdapter(shape)) for shape in shapes], ref_template="#/components/schemas/{model}"
    )
    schemas = {shape: schema for (shape, _), schema in found.items()}
    paths: dict[str, dict[str, Any]] = {}
    for call in endpoints:
        paths.setdefault(PREFIX + call.path, {})[call.method.lower()] = _operation(call, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Lastcall", "version": version("lastcall"), "description": ABOUT},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(call: Endpoint, schemas: dict[Any, Any]) -> dict[str, Any]:
    def content(shape: Any, media: str = "application/json") -> dict[str, Any]:
        return {"content": {media: {"schema": schemas[shape]}}}

    parameters = [part for part, used in ((ID, "{id}" in call.path), (KEY, call.keyed), (PREFER, call.waits)) if used]
    if call.query:
        fields = call.query.model_json_schema(ref_template="#/components/schemas/{model}")["properties"]
        for name, schema in fields.items():
            parameters.append({"name": name, "in": "query", "schema": schema.get("anyOf", [schema])[0]})
    responses = {"200": {"description": "OK", **content(call.gives)}}
    if call.keyed:
        responses["201"] = {"description": "Created", **content(call.gives)}
    file = {"requestBody": {"required": True, "content": {"application/octet-stream": {"schema": FILE}}}}
    responses["default"] = {"description": "A problem", **content(ProblemShape, "application/problem+json")}
    return {
        "operationId": call.handler.__name__,
        "summary": call.handler.__name__.replace("_", " ").capitalize(),
        "description": inspect.getdoc(call.handler),
        "parameters": parameters,
        "responses": responses,
        **(file if call.takes_file else {}),
        **({"requestBody": {"required": True, **content(call.body)}} if call.body else {}),
    }
