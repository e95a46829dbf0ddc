import json

import pytest

from catalog import documents
from catalog.importers.formats import dialects
from catalog.models import Service, Tool
from core.errors import Invalid, TooLarge
from tests.importers.specs import TEXT, api, call, fields, imported, parameter, previewed, tool

pytestmark = pytest.mark.django_db

ALIASES = "openapi: 3.0.0\na0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def named(name):
    return {"$ref": f"#/components/schemas/{name}"}


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (" \n", "is empty"),
        ('{"tools": [\n{"name": "a"},\n{"name" "b"}]}', "Expecting ':' delimiter: line 3 column 9"),
        ('{"name": "a"}\n{"name": "b"}\n\n{"name": \n', "Line 4: .*Expecting value: column 10"),
        ('[{"name": "a", "name": "b"}]', r"\[0\].name is given twice"),
        ("openapi: 3.0.0\npaths:\n\t/a: {}", "Line 3, column 1: .*tabs"),
        (b'[\n{"name": "caf\xe9"}]', "Line 2 isn't UTF-8"),
        ("// Our tools\n[]", "starts with a comment"),
        ("[" * 5000, "nested more than"),
        (ALIASES, "aliases expand"),
        ("<!doctype html>", "isn't a format"),
        ({"info": {"name": "A collection"}, "item": []}, "isn't a format"),
        ({"tools": []}, "no tools in it"),
        ({"services": [], "tools": []}, "catalog apply"),
        ({"swagger": "1.2"}, "version as '1.2'"),
        (api([]) | {"paths": "none"}, "`paths` must be a map"),
        ({"jsonrpc": "2.0", "error": {"message": "Not initialised"}}, "server's error.*Not initialised"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_broken_file_is_refused_with_place_and_cause_and_changes_nothing(source, said):
    with pytest.raises(Invalid, match=said):
        imported(source)
    assert not Service.objects.exists()
    assert not Tool.objects.exists()


@pytest.mark.parametrize(
    "source",
    [
        lambda: b" " * (documents.MAX_BYTES + 1),
        lambda: [{"name": f"t{n}"} for n in range(5001)],
        lambda: '{"name": "a"}\n' * 5001,
        lambda: api({f"/{n}": {"get": {}, "put": {}} for n in range(2501)}),
    ],
)
def test_a_file_past_a_limit_is_refused(source):
    with pytest.raises(TooLarge, match=r"20 MB|5,000 tools"):
        previewed(source())


def test_a_small_file_cannot_grow_into_a_huge_catalog(monkeypatch):
    monkeypatch.setattr(dialects, "MAX_TOTAL_BYTES", 100_000)
    paths = {f"/{n}": {"post": call(f"t{n}", body=fields(a=named("Big")))} for n in range(20)}
    with pytest.raises(TooLarge, match="references filled in"):
        previewed(api(paths, components={"schemas": {"Big": {"description": "x" * 10_000}}}))


@pytest.mark.parametrize(
    ("item", "said"),
    [
        ({"post": call("odd", body=fields(a=TEXT), kind="multipart/form-data")}, "body is multipart/form-data"),
        ({"post": call("odd", body=TEXT | {"format": "binary"}, kind="*/*")}, "body is a file"),
        ({"post": call("odd", body=named("Missing"))}, "Missing, which isn't in this file"),
        ({"post": call("odd", body=named("Loop"))}, "circle"),
        ({"post": call("odd", body=fields(a=named("Loop")))}, "Loop is defined as itself"),
        ({"post": call("odd", body=fields(a=named("Either")))}, "Either is defined as itself"),
        ({"post": call("odd", body=fields(a=named("Link0")))}, "500 definitions"),
        ({"post": call("odd", body=fields(a={"minLength": "three"}))}, "properties.a.minLength"),
        ({"get": call("odd", body=fields(a=TEXT))}, "needs a body on a GET"),
        ({"get": call("odd", parameter("session", "cookie", required=True))}, "needs the cookie session"),
        ({"get": call("odd", parameters="none")}, "`parameters` must be a list"),
        ({"get": call("odd", servers=[{"url": "https://files.example"}])}, "served from https://files.example"),
        ({"options": call("odd")}, "doesn't send OPTIONS"),
        ({"get": "later"}, "must be a map"),
        ({"$ref": "other.yaml"}, "outside this file"),
    ],
)
def test_an_operation_that_cannot_be_supported_is_listed_and_the_rest_is_drafted(item, said):
    schemas = {f"Link{n}": fields(next=named(f"Link{n + 1}")) for n in range(600)}
    schemas |= {"Loop": named("Loop"), "Either": {"anyOf": [TEXT, {"allOf": [named("Either")]}]}}
    preview = previewed(api({"/fine": {"get": call("fine")}, "/odd": item}, components={"schemas": schemas}))
    assert [entry.name for entry in preview.entries] == ["fine"]
    (skipped,) = preview.skipped
    assert "odd" in skipped.name
    assert said in skipped.reason


def test_every_entry_of_a_list_is_drafted_or_explained():
    provided = {"type": "web_search_20250305", "name": "web_search"}
    preview = previewed([tool("a"), tool("a"), 7, provided, tool("b", {"type": "array"})])
    assert [entry.name for entry in preview.entries] == ["a"]
    assert sorted(skipped.name for skipped in preview.skipped) == ["a", "b", "entry 3", "web_search"]


def test_no_reference_is_fetched(destination, tmp_path):
    (file := tmp_path / "schema.json").write_text(json.dumps(TEXT))
    places = [f"{destination.url}/schema.json", file.as_uri(), str(file)]
    tools = [tool(f"t{n}", fields(a={"$ref": place})) for n, place in enumerate(places)]
    preview = previewed([*tools, tool("own", fields() | {"$schema": places[0], "$id": places[0]})])
    assert ["outside this file" in skipped.reason for skipped in preview.skipped] == [True] * 3
    assert not destination.ledger
