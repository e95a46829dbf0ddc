"""From a file's bytes to its operations, whichever format it is in."""

import re
from typing import Any

from catalog import documents
from catalog.importers.formats import functions, openapi
from catalog.importers.sources import Source, Unsupported, any_case, ensure_few_enough
from catalog.spec.services import ServiceSpec
from core import exactjson
from core.errors import Invalid

EVENT_STREAM = re.compile(r"\s*(event: ?message|id: ?\S+|data: ?\{.*)$", re.M)
ANOTHER_LINE = re.compile(r"\s*\{.*\}[ \t]*\n\s*\{")


def read(content: bytes, service: ServiceSpec | None = None, address: str = "") -> Source:
    """`service` is the one that the tools are for, if it exists: what it sends itself is no argument.

    `address` is the one that was given for a new service.
    """
    document = _parsed(content)
    try:
        if isinstance(document, dict) and {"openapi", "swagger"} & any_case(document).keys():
            source = openapi.read(any_case(document), service, address)
        else:
            source = functions.read(document)
    except Unsupported as problem:
        raise Invalid(str(problem)) from None
    if not source.operations and not source.skipped:
        raise Invalid(f"This is read as {source.format}, but it has no tools in it.")
    return source


def _parsed(content: bytes) -> Any:
    text = documents.text_of(content)
    if not text.strip():
        raise Invalid("The file is empty.")
    if text.lstrip().startswith(("//", "/*")):
        raise Invalid("The file starts with a comment, which JSON doesn't allow. Take it out.")
    try:
        if EVENT_STREAM.match(text):  # an MCP server's reply, as curl saves it
            text = "\n".join(line[5:] if line.startswith("data:") else "" for line in text.split("\n"))
        if ANOTHER_LINE.match(text):
            return _lines(text)
        if text.lstrip().startswith(("{", "[")):
            return exactjson.plain(exactjson.parse(text))
        document = documents.load(text)
        exactjson.ensure_storable(document)
    except exactjson.BadJSON as error:
        raise Invalid(str(error)) from None
    return document


def _lines(text: str) -> list[Any]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    ensure_few_enough(len(lines))
    values = []
    for number, line in lines:
        try:
            values.append(exactjson.plain(exactjson.parse(line)))
        except exactjson.BadJSON as error:
            raise Invalid(f"Line {number}: {str(error).replace(': line 1 column', ': column')}") from None
    return values
