import json

import pytest

from catalog.schemas import Schema
from tests.importers.specs import NUMBER, TEXT, api, call, drafted, fields, parameter, previewed, tool

pytestmark = pytest.mark.django_db

SCHEMA = fields("order", cents=NUMBER)
MCP = [{"name": name, "description": "Café ☕", "inputSchema": SCHEMA} for name in ("refund", "charge")]
FLAT = [{"name": name, "description": "Café ☕", "parameters": SCHEMA} for name in ("refund", "charge")]
REPLY = {"jsonrpc": "2.0", "id": 1, "result": {"tools": MCP}}
LISTED = [{"name": "order", "type": "string"}, {"name": "cents", "type": "integer", "optional": True}]
PYTHONIC = {"type": "dict", "properties": {"order": {"type": "str", "required": True}, "cents": {"type": "INT"}}}
LISTS = {
    "envelope": {"tools": MCP},
    "json-rpc": REPLY,
    "event stream": f"event: message\ndata: {json.dumps(REPLY)}\n\n",
    "bare": MCP,
    "docker": [{"name": each["name"], "description": "Café ☕", "arguments": LISTED} for each in MCP],
    "openai": [{"type": "function", "function": each} for each in FLAT],
    "openai responses": [{"type": "function"} | each for each in FLAT],
    "openai request": {"model": "any", "functions": FLAT},
    "anthropic": {"tools": [{"name": each["name"], "description": "Café ☕", "input_schema": SCHEMA} for each in MCP]},
    "json lines": "\n".join(json.dumps(each, ensure_ascii=False) for each in FLAT) + "\n\n",
    "python types": [each | {"parameters": PYTHONIC} for each in FLAT],
    "other case": {"Tools": [{key.title(): value for key, value in each.items()} for each in MCP]},
}
YAML = """\
openapi: 3.0
paths:
  /reports:
    POST:
      operationId: report
      description: |
        Two
        lines
      requestBody:
        content:
          application/json:
            schema:
              properties:
                day: {type: string, default: 2024-01-31}
                country: {type: string, enum: [NO, 1, true]}
      responses: {200: {description: Done}}
"""
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r"),
    "fenced": lambda text: f"```json\n{text}\n```\n",
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("source", LISTS.values(), ids=LISTS)
def test_every_kind_of_list_gives_the_same_drafts(source):
    same = {"service": "shop", "description": "Café ☕", "input_schema": SCHEMA}
    assert drafted(source) == {name: {"name": name} | same for name in ("refund", "charge")}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("text", [YAML, LISTS["json lines"], LISTS["event stream"], json.dumps(MCP, indent=1)])
def test_a_file_as_people_save_it_gives_the_same_drafts(text, save):
    assert drafted(save(text)) == drafted(text) != {}


def test_what_yaml_leaves_unquoted_stays_text():
    assert drafted(YAML)["report"]["input_schema"]["properties"] == {
        "day": TEXT | {"default": "2024-01-31"},
        "country": TEXT | {"enum": ["NO", "1", "true"]},
    }


@pytest.mark.parametrize(
    ("given", "good", "bad"),
    [
        (TEXT | {"nullable": True, "enum": ["a"]}, None, "b"),
        ({"nullable": True, "allOf": [TEXT]}, None, 1),
        (NUMBER | {"minimum": 0, "exclusiveMinimum": True}, 1, 0),
        (NUMBER | {"minimum": 0, "exclusiveMinimum": False}, 0, -1),
        ({"type": "array", "items": [TEXT], "additionalItems": False}, ["a"], ["a", "b"]),
        (fields("id", "name", id=TEXT | {"readOnly": True}), {"name": "a"}, {"id": "a"}),
        ({"discriminator": {"propertyName": "a"}, "oneOf": [fields("a"), fields("a", b=TEXT)]}, {"a": "x"}, {}),
        (TEXT | {"maxLength": "2"}, "ab", "abc"),
        ({"dependencies": {"a": ["b"]}}, {"a": 1, "b": 1}, {"a": 1}),
        (fields("type", "nullable", "$ref"), {"type": "", "nullable": "", "$ref": ""}, {"type": ""}),
        ({"$ref": "#/components/schemas/Tree"}, {"kids": [{"kids": []}]}, {"kids": [{"kids": 1}]}),
    ],
)
def test_a_schema_means_what_it_meant_in_its_own_dialect(given, good, bad):
    tree = fields(kids={"type": "array", "items": {"$ref": "#/components/schemas/Tree"}})
    source = api({"/a": {"post": call("a", body=fields(value=given))}}, components={"schemas": {"Tree": tree}})
    schema = Schema(drafted(source)["a"]["input_schema"])
    assert not schema.problems({"value": good}, "arguments")
    assert schema.problems({"value": bad}, "arguments")


def test_a_tool_keeps_only_the_definitions_that_it_uses():
    schema = fields(a={"$ref": "#/definitions/a"}, again={"$ref": "#"}) | {"definitions": {"a": TEXT, "b": TEXT}}
    assert drafted([tool("x", schema)])["x"]["input_schema"]["$defs"].keys() == {"a", "root"}


def test_a_pattern_that_no_engine_compiles_is_named():
    (entry,) = previewed([tool("x", fields(a=TEXT | {"pattern": "(unclosed"}))]).entries
    assert entry.document["input_schema"]["properties"] == {"a": TEXT}
    assert entry.notes == ["The pattern (unclosed can't be compiled, so it isn't enforced."]


def test_a_name_is_made_usable_and_the_server_still_hears_its_own():
    drafts = drafted([tool("orders/créate one"), tool("orders créate/one"), tool("注文")])
    assert [draft["remote_name"] for draft in drafts.values()] == ["orders/créate one", "orders créate/one", "注文"]
    assert list(drafts)[::2] == ["orders_create_one", "tool"]


def test_operations_without_an_id_or_with_the_same_one_are_all_drafted():
    source = api({"/a/{id}": {"get": {}, "put": call("same"), "post": call("same")}})
    assert [draft["request"]["method"] for draft in drafted(source).values()] == ["GET", "PUT", "POST"]


def test_swagger_parameters_keep_their_places_and_styles():
    many = {"type": "array", "items": TEXT}
    parameters = [
        {"name": "token", "in": "formData", "type": "string", "description": "Authentication token.", "required": True},
        {"name": "ids", "in": "query"} | many,
        {"name": "tags", "in": "formData", "collectionFormat": "pipes", "required": True} | many,
    ]
    source = {
        "swagger": "2.0",
        "host": "a.example",
        "basePath": "/api",
        "paths": {"/a": {"post": call("a", *parameters)}},
    }
    preview = previewed(source, url="")
    draft = preview.entries[0].document
    assert (preview.service.url, draft["encoding"]) == ("https://a.example/api", "form")
    assert draft["request"]["styles"] == {"ids": "comma", "tags": "pipe"}
    assert preview.entries[0].operation.schema == fields("tags", ids=many, tags=many) | {"additionalProperties": False}
    assert draft["from_service"] == ["token"]


def test_credentials_and_tenants_are_the_services_and_the_key_is_lastcalls():
    headers = [parameter(name, "header") for name in ("shop-tenant-id", "Authorization", "Idempotency-Key", "If-Match")]
    operation = call("a", *headers, parameter("sig"), parameter("page_token"))
    schemes = {"signed": {"type": "apiKey", "in": "query", "name": "sig"}}
    preview = previewed(api({"/a": {"post": operation}}, components={"securitySchemes": schemes}))
    draft = preview.entries[0].document
    assert list(draft["input_schema"]["properties"]) == ["If-Match", "page_token"]
    assert draft["input_schema"]["additionalProperties"] is False
    assert draft["key"] == {"header": "Idempotency-Key"}
    assert list(preview.lacking) == [("query", "sig"), ("headers", "shop-tenant-id"), ("headers", "Authorization")]


@pytest.mark.parametrize(
    ("servers", "url"),
    [
        ([{"url": "https://{zone}.example/", "variables": {"zone": {"default": "eu"}}}], "https://eu.example"),
        ([{"url": "/v2"}], "https://set-the-address.invalid"),
        ([], "https://set-the-address.invalid"),
    ],
)
def test_a_new_service_has_the_files_address_or_one_that_leads_nowhere(servers, url):
    preview = previewed(api({"/a": {"servers": servers, "get": {}}}, servers=[]), url="")
    assert preview.service.url == url
    assert bool(preview.source.notes) == url.endswith(".invalid")
