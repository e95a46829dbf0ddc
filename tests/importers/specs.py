"""Small sources, and importing them in this process."""

import json
from functools import reduce

from catalog.changes import publishing
from catalog.importers import drafting, previews
from catalog.importers.targets import Target
from catalog.models import Draft
from core import exactjson
from core.accounts.models import OPERATOR

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def fields(*required, **properties):
    properties = dict.fromkeys(required, TEXT) | properties
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def tool(name, schema=None, **hints):
    return {"name": name, "inputSchema": schema or fields(), "annotations": hints}


def api(paths, **rest):
    return {"openapi": "3.0.3", "servers": [{"url": "https://shop.example/v1"}], "paths": paths} | rest


def call(name, *parameters, body=None, kind="application/json", reply=None, **rest):
    operation = {"operationId": name, "parameters": list(parameters)} | rest
    if body:
        operation["requestBody"] = {"required": True, "content": {kind: {"schema": body}}}
    if reply:
        operation["responses"] = {"200": {"content": {"application/json": {"schema": reply}}}}
    return operation


def parameter(name, where="query", schema=TEXT, **rest):
    return {"name": name, "in": where, "schema": schema} | rest


def encoded(source):
    if isinstance(source, bytes):
        return source
    return (source if isinstance(source, str) else json.dumps(source)).encode()


def previewed(source, service="shop", url="https://shop.example", **choices):
    return previews.preview(encoded(source), Target(service, url), **choices)


def imported(*arguments, **options):
    preview = previewed(*arguments, **options)
    drafting.draft(preview, by=OPERATOR)
    return preview


def drafted(source):
    """The drafts that a source gives, by name."""
    return {entry.name: entry.document for entry in previewed(source).entries}


def publish_drafts(*, confirmed=False, **answers):
    tools = [
        reduce(
            exactjson.merged,
            [*(each["changes"] for each in draft.suggestions if confirmed), answers.get(draft.source["name"], {})],
            draft.source,
        )
        for draft in Draft.objects.all()
    ]
    publishing.publish(publishing.plan({"tools": tools}), by=OPERATOR)
    Draft.objects.all().delete()
