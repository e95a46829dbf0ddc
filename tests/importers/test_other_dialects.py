"""What other generators write: each is read as its author meant it."""

import pytest

from catalog.schemas import Schema
from tests.importers.specs import NUMBER, TEXT, api, call, drafted, fields, previewed

pytestmark = pytest.mark.django_db


def ref(name, **beside):
    return {"$ref": f"#/components/schemas/{name}"} | beside


def problems(document, arguments):
    return [problem.field for problem in Schema(document["input_schema"]).problems(arguments, "args")]


def with_body(body, **schemas):
    return drafted(api({"/a": {"post": call("a", body=body)}}, openapi="3.1.0", components={"schemas": schemas}))["a"]


def test_fields_beside_a_ref_are_added_to_its_own():
    beside = fields("memo", cents={"maximum": 9})
    tool = with_body(ref("Charge", **beside), Charge=fields("order", cents=NUMBER))

    assert problems(tool, {}) == ["args.order", "args.memo"]
    for cents, found in ((5, []), (10, ["args.cents"]), ("5", ["args.cents"])):
        assert problems(tool, {"order": "1", "memo": "m", "cents": cents}) == found


@pytest.mark.parametrize("field", [ref("Id"), {"allOf": [ref("Id")]}])
def test_a_field_that_is_read_only_by_reference_is_not_asked_of_the_agent(field):
    assert problems(with_body(fields("id", "sku", id=field), Id=TEXT | {"readOnly": True}), {}) == ["args.sku"]


@pytest.mark.parametrize("key", ["parameters", "parametersJsonSchema", "parameters_json_schema"])
def test_geminis_declarations_keep_their_schemas(key):
    schema = {"type": "OBJECT", "properties": {"floor": {"type": "INTEGER", "enum": ["1", "2"]}}}
    tool = drafted({"tools": [{"functionDeclarations": [{"name": "book", key: schema}]}]})["book"]

    assert (problems(tool, {"floor": 2}), problems(tool, {"floor": 3})) == ([], ["args.floor"])


def test_a_new_service_at_the_files_other_address_gets_that_addresss_operations():
    elsewhere = {"servers": [{"url": "https://files.example"}], "post": call("store")}
    source = api({"/a": {"get": call("a"), "post": call("b")}, "/files": elsewhere})

    assert [entry.name for entry in previewed(source, url="https://files.example/").entries] == ["store"]


def test_an_address_that_is_a_guess_is_pointed_out():
    own = {"url": "https://{shop}.example", "variables": {"shop": {"default": "demo"}}}
    source = api({"/a": {"get": call("a")}}, servers=[own, {"url": "https://sandbox.example"}])

    filled, other = previewed(source, url="").source.notes

    assert ("https://{shop}.example" in filled, "https://sandbox.example" in other) == (True, True)
    assert previewed(source).source.notes == []
