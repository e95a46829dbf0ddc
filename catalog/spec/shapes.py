"""The shape of an HTTP request: its method and path, and where each argument goes."""

import re
from enum import StrEnum
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from catalog.expressions import Expression
from catalog.spec.values import PROPOSED, Cel, HeaderName, Lower, Spec, Upper

PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")
PATH = re.compile(r"(/([A-Za-z0-9._~!$&'()*+,;=:@-]|%[0-9A-Fa-f]{2})*)+")
JSON_TYPE = re.compile(r"(application|text)/([\w.+-]+[+-])?json( ?; ?[\w-]+=([\w.-]+|\"[\w .:/-]*\"))*", re.I | re.A)
FRAMING = re.compile(r"content-(length|encoding)|transfer-encoding|connection|keep-alive|te|trailer|upgrade|expect")
# These would let an argument choose who is calling, or turn the call into another than the one that was approved.
NOT_FOR_ARGUMENTS = re.compile(
    r"host|cookie2?|authorization|proxy-.*|content-type|forwarded|x-forwarded-.*"
    r"|x-(http-)?method(-override)?|x-(original|rewrite)-ur[il]"
)


class Style(StrEnum):
    COMMA = "comma"
    SPACE = "space"
    PIPE = "pipe"
    JSON = "json"
    BRACKETS = "brackets"
    FLAT = "flat"


def folded(header: str) -> str:
    """A header's name as servers compare it. Many of them read an underscore as a hyphen."""
    return header.lower().replace("_", "-")


def is_reserved(header: str) -> bool:
    """Whether no argument may set this header, whatever the service."""
    return bool(FRAMING.fullmatch(folded(header)) or NOT_FOR_ARGUMENTS.fullmatch(folded(header)))


def climbs(decoded: str) -> bool:
    """Servers resolve dots even when they are percent-encoded, and many decode a slash before they do."""
    return bool({".", ".."} & set(re.split(r"[/\\]", decoded)))


def checked_path(path: str) -> str:
    if not PATH.fullmatch(PLACEHOLDER.sub("x", path)) or climbs(unquote(path)):
        raise ValueError("A path looks like /orders/{order_id}: it starts with /, and has no query, space or `..`.")
    return path


def _json_type(text: str) -> str:
    if not JSON_TYPE.fullmatch(text := text.strip()):
        raise ValueError("Give a JSON media type, such as application/merge-patch+json. A form is `encoding: form`.")
    return text


def _by_wire_name(given: Any) -> Any:
    if isinstance(given, list) and all(isinstance(name, str) for name in given):
        return {name: name for name in given}
    if not isinstance(given, dict):
        raise ValueError("Give a list of arguments, or a map from the name that is sent to the argument.")
    return given


FieldName = Annotated[str, Field(min_length=1, max_length=200)]
Listed = BeforeValidator(_by_wire_name)


class Request(Spec):
    method: Annotated[Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"], Upper]
    path: Annotated[str, AfterValidator(checked_path)]
    query: Annotated[dict[FieldName, FieldName], Listed] = Field(default_factory=dict)
    headers: Annotated[dict[HeaderName, FieldName], Listed] = Field(default_factory=dict)
    body: FieldName | None = None
    styles: dict[FieldName, Annotated[Style, Lower]] = Field(default_factory=dict)
    content_type: Annotated[str, AfterValidator(_json_type)] | None = None
    add: Annotated[Expression, Cel(PROPOSED, "map")] | None = None

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if reserved := next(filter(is_reserved, self.headers), None):
            raise ValueError(f"No argument may set the header {reserved}. Credentials belong to the service.")
        if len(set(map(folded, self.headers))) < len(self.headers):
            raise ValueError("A header is given twice, in different spellings.")
        whole = {*PLACEHOLDER.findall(self.path), *self.headers.values()} - set(self.query.values())
        if spread := [name for name in sorted(whole) if self.styles.get(name) in (Style.BRACKETS, Style.FLAT)]:
            raise ValueError(f"{spread[0]} isn't in a query or a form, so its style can't be {self.styles[spread[0]]}.")
        if self.body and self.method in ("GET", "HEAD"):
            raise ValueError(f"A {self.method} has no `body`.")
        if self.content_type and not self.has_body:
            raise ValueError(f"This {self.method} sends no body, so it has no `content_type`.")
        return self

    @property
    def has_body(self) -> bool:
        return bool(self.body) or self.method not in ("GET", "HEAD", "DELETE")

    @property
    def placed(self) -> set[str]:
        """The arguments that are given a place by name."""
        named = {*PLACEHOLDER.findall(self.path), *self.query.values(), *self.headers.values()}
        return named | {self.body} if self.body else named
