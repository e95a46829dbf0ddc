"""The API's reference, drawn from its OpenAPI document. Like that document, it needs no sign-in."""

from functools import cache
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from lastcall.api import app

LIMITS = {"minimum": "at least {:,}", "maximum": "at most {:,}", "maxLength": "up to {:,} characters"}


@login_not_required
def reference(request: HttpRequest) -> HttpResponse:
    frame = "base.html" if request.user.is_authenticated else "reference/alone.html"
    return render(request, "reference/reference.html", _contents() | {"frame": frame})


@cache
def _contents() -> dict[str, Any]:
    document = app.description()
    schemas = document["components"]["schemas"]
    calls = [
        _call(method, path, operation, schemas)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    bodies = {call["body"] for call in calls}
    shapes = [
        {"name": name, "fields": _fields(schema), "choices": schema.get("enum")}
        for name, schema in schemas.items()
        if name not in bodies
    ]
    return {"about": document["info"]["description"], "calls": calls, "shapes": shapes}


def _call(method: str, path: str, operation: dict[str, Any], schemas: dict[str, Any]) -> dict[str, Any]:
    fields = [
        _field(given["name"], given["schema"] | given, given.get("required", False)) | {"place": given["in"]}
        for given in operation["parameters"]
    ]
    body = _types(_content(operation["requestBody"]))[0].get("shape") if "requestBody" in operation else None
    fields += _fields(schemas[body]) if body else []
    replies = [
        {"status": "Otherwise" if status == "default" else status, "types": _types(_content(response))}
        for status, response in operation["responses"].items()
    ]
    about = {
        "id": operation["operationId"],
        "title": operation["summary"],
        "description": operation.get("description", ""),
        "body": body,
    }
    return about | {"method": method.upper(), "path": path, "fields": fields, "replies": replies}


def _content(part: dict[str, Any]) -> Any:
    return next(iter(part["content"].values()))["schema"]


def _fields(schema: dict[str, Any]) -> list[dict[str, Any]]:
    required = schema.get("required", ())
    return [_field(name, part, name in required) for name, part in schema.get("properties", {}).items()]


def _field(name: str, schema: dict[str, Any], is_required: bool) -> dict[str, Any]:
    return {"name": name, "types": _types(schema), "is_required": is_required, "about": schema.get("description", "")}


def _types(schema: dict[str, Any]) -> list[dict[str, str]]:
    """The alternatives, each as words and perhaps the name of a shape."""
    if "$ref" in schema:
        return [{"words": "", "shape": schema["$ref"].rpartition("/")[2]}]
    if "anyOf" in schema:
        return [found for part in schema["anyOf"] for found in _types(part)]
    if "enum" in schema or "const" in schema:
        return [{"words": f'"{value}"'} for value in schema.get("enum") or [schema["const"]]]
    if schema.get("type") == "array":
        return [found | {"words": f"list of {found['words']}"} for found in _types(schema["items"])]
    kinds = schema.get("format") or schema.get("type", "any JSON")
    limits = "".join(f", {words.format(int(schema[key]))}" for key, words in LIMITS.items() if key in schema)
    return [{"words": kind + limits} for kind in ([kinds] if isinstance(kinds, str) else kinds)]
