"""The parsers and templating that Lastcall wrote itself, on generated input. The examples are the same in every run."""

import json
import os
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from catalog import documents
from catalog.changes import publishing
from catalog.connectors import requests
from catalog.expressions import Scope
from catalog.spec.shapes import Style
from catalog.spec.tools import ToolSpec
from catalog.spec.values import format_duration, parse_duration
from core import exactjson
from core.errors import Invalid, Refusal
from tests.importers import specs

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES") or 100)
fuzz = settings(max_examples=EXAMPLES)


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


TEXT = st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=8) | made_of(
    *"./\\?#&=%@:{} \r\né", "..", "%2e", "null", "1e3", "~", "true", "<<", "007", "\u2028"
)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3), max_leaves=6
)


@fuzz
@given(VALUES)
def test_json_and_yaml_read_back_what_was_written(value):
    assert exactjson.parse(json.dumps(value)) == value
    assert exactjson.loads(exactjson.dumps(value)) == value
    assert json.dumps(documents.load(documents.dump({"value": value}))) == json.dumps({"value": value})


@fuzz
@given(
    made_of(*'[]{},:"\\-+.eE019 ', '"a"', '"\\ud800"', '"\\u0000"', "NaN", "1e999", "1e-999", "null", "\ufeff", "\x00")
)
def test_any_text_is_exact_json_or_refused_and_any_reply_can_be_stored(text):
    exactjson.loads(exactjson.dumps(exactjson.parse_reply(text)))
    try:
        value = exactjson.parse(text)
    except exactjson.BadJSON:
        return
    assert exactjson.fingerprint(exactjson.loads(exactjson.dumps(value))) == exactjson.fingerprint(value)


@fuzz
@given(
    st.binary(max_size=30)
    | made_of(*"[]{},?|>'\"#\t\n", "a", ": ", "- ", "  ", "&a ", "*a", "<<", "!!x ", "---\n", "```")
)
def test_any_file_is_a_document_or_refused(content):
    with suppress(Refusal):
        exactjson.dumps(documents.load(content))


@fuzz
@given(made_of(*"0159. -dhmsS٣", "ms", "999999999"))
def test_any_text_is_a_duration_that_reads_back_or_refused(text):
    try:
        length = parse_duration(text)
    except ValueError:
        return
    assert timedelta(0) <= length == parse_duration(format_duration(length))


@fuzz
@given(VALUES, VALUES, SCALARS, st.none() | st.sampled_from(Style))
def test_no_argument_leaves_its_place_in_a_request(step, query, header, style):
    request = {"method": "GET", "path": "/a/{step}/z", "headers": {"X-Note": "header"}}
    request["styles"] = {"query": style.value} if style else {}
    tool = ToolSpec.read({"name": "t", "service": "s", "undo": "read_only", "request": request})
    try:
        sent = requests.build(tool, {"step": step, "query": query, "header": header}, Scope(), "key")
    except Invalid:
        return
    url = urlsplit(f"https://shop.example{sent.target}")
    _, a, given_step, z = url.path.split("/")
    assert (url.netloc, a, z, url.fragment) == ("shop.example", "a", "z", "")
    assert not {".", ".."} & set(unquote(given_step).replace("\\", "/").split("/"))
    assert not isinstance(step, str) or unquote(given_step) == step
    assert style == Style.FLAT or all(name.startswith("query") for name, _ in parse_qsl(url.query))
    assert all(text.isascii() and text.isprintable() for text in [sent.target, *sent.headers.values()])


@fuzz
@given(made_of(*"/{}.?#@%\\ aé", "{a}", "..", "%2e", "//"), TEXT)
@example("%2e%2e", "")
@example("..{a}", "/x")
def test_no_path_template_leads_to_another_host_or_out_of_the_base(path, value):
    try:
        tool = ToolSpec.read({"name": "t", "service": "s", "request": {"method": "POST", "path": f"/{path}"}})
        sent = requests.build(tool, {"a": value}, Scope(), "key")
    except (ValueError, Refusal):
        return
    url = urlsplit(f"https://shop.example{sent.target}")
    assert (url.netloc, url.fragment) == ("shop.example", "")
    assert ".." not in unquote(url.path).split("/")


ORDER = specs.fields("id", total=specs.NUMBER, lines={"type": "array", "items": {"$ref": "#/components/schemas/Order"}})
ORDER_ID = specs.parameter("id", "path", required=True)
SOURCES = [
    specs.api(
        {
            "/orders/{id}": {
                "get": specs.call("get", ORDER_ID, specs.parameter("q", style="form", explode=False), reply=ORDER),
                "put": specs.call("put", ORDER_ID, specs.parameter("Idempotency-Key", "header"), body=ORDER),
            }
        },
        components={"schemas": {"Order": ORDER}, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
        security=[{"key": []}],
    ),
    {"tools": [specs.tool("create_order", specs.fields("id", method={"enum": ["a", "b"]}), readOnlyHint=False)]},
    [{"type": "function", "function": {"name": "pay", "description": "Pay.", "parameters": specs.fields("id")}}],
]
CATALOG = documents.load((Path(__file__).parents[1] / "catalog/example.yaml").read_text())


def places(value, path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, member in members:
        yield (*path, key)
        yield from places(member, (*path, key))


@st.composite
def damaged(draw, sources):
    """A sound document with one part replaced by anything at all."""
    source = holder = json.loads(json.dumps(draw(st.sampled_from(sources))))
    *way, last = draw(st.sampled_from(list(places(source))))
    for key in way:
        holder = holder[key]
    holder[last] = draw(VALUES | st.sampled_from([{"$ref": "#"}, {"$ref": 1}, [[]], [{}], {"allOf": [None]}]))
    return source


@pytest.mark.django_db
@fuzz
@given(damaged(SOURCES))
def test_a_damaged_source_is_imported_or_refused(source):
    with suppress(Refusal):
        preview = specs.previewed(source)
        assert preview.entries or preview.skipped


@pytest.mark.django_db
@fuzz
@given(damaged([CATALOG]))
def test_a_damaged_catalog_is_planned_or_refused(document):
    with suppress(Refusal):
        publishing.plan(documents.load(json.dumps(document)))
