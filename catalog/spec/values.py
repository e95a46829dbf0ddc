"""The kinds of value that the catalog is written in."""

import re
from datetime import timedelta
from functools import partial
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    model_validator,
)

from catalog import expressions
from catalog.expressions import Expression
from catalog.schemas import Problem, Schema
from core import exactjson
from core.wording import sentence, suggestion

MILLISECONDS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
DURATION_PART = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?(ms|[dhms]) ?")
LONGEST = timedelta(days=3650)


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        lowered = {str(key).lower(): value for key, value in given.items()}
        if len(lowered) < len(given):
            raise ValueError("A key is given twice, in different letter case.")
        for key in lowered:
            if key not in cls.model_fields:
                hint = suggestion(key, cls.model_fields) or f" The keys here are {', '.join(cls.model_fields)}."
                raise ValueError(f"Lastcall doesn't know the key {key}, so it couldn't enforce it.{hint}")
        return {key: value for key, value in lowered.items() if value is not None}

    @classmethod
    def read(cls, document: Any) -> Self:
        return cls.model_validate(exactjson.plain(document))

    def written(self) -> dict[str, Any]:
        """What was said, in its tidy form, and nothing that was left unsaid."""
        return self.model_dump(mode="json", exclude_unset=True)


def problems_in(error: ValidationError) -> list[Problem]:
    return [
        Problem(exactjson.field_name(found["loc"]), sentence(found["msg"].removeprefix("Value error, ")))
        for found in error.errors()
    ]


def parse_duration(text: Any) -> timedelta:
    if not isinstance(text, str) or not text.strip() or DURATION_PART.sub("", text := text.strip().lower()):
        raise ValueError("Give a length of time with its unit, such as 500ms, 10s, 5m, 24h or 90d.")
    total = sum(float(number) * MILLISECONDS[unit] for number, unit in DURATION_PART.findall(text))
    if total > LONGEST / timedelta(milliseconds=1):
        raise ValueError("The longest time that can be given is 3650d.")
    return timedelta(milliseconds=round(total))


def format_duration(length: timedelta) -> str:
    total = length // timedelta(milliseconds=1)
    unit = next(unit for unit, size in MILLISECONDS.items() if total % size == 0) if total else "s"
    return f"{total // MILLISECONDS[unit]}{unit}"


def matching(pattern: str, message: str) -> AfterValidator:
    """Pydantic's own `pattern` would show the person the pattern."""
    compiled = re.compile(pattern)

    def check(text: str) -> str:
        if not compiled.fullmatch(text):
            raise ValueError(message)
        return text

    return AfterValidator(check)


def _positive(length: timedelta) -> timedelta:
    if not length:
        raise ValueError("The time must be more than zero.")
    return length


def _schema(document: Any) -> Schema:
    if not isinstance(document, dict):
        raise ValueError("A schema is a map, such as {type: object}.")
    return Schema(document)


def read_expression(variables: tuple[str, ...], gives: str, source: Any) -> Expression:
    if isinstance(source, bool):  # YAML reads a bare true as a value
        source = str(source).lower()
    if not isinstance(source, str):
        raise ValueError("An expression is text. In YAML, put it in single quotes.")
    try:
        expression = expressions.compiled(source.strip(), variables)
    except expressions.ExpressionError as error:
        raise ValueError(f"{sentence(str(error))} The variables here are {', '.join(variables)}.") from None
    if gives and expression.gives not in (gives, "dyn"):
        raise ValueError(f"The expression must give a {gives}, but gives {expression.gives}.")
    return expression


class Cel:
    """Marks an expression field with what it can see and what it must give."""

    def __init__(self, variables: tuple[str, ...], gives: str = "") -> None:
        self.variables, self.gives = variables, gives

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        read = PlainValidator(partial(read_expression, self.variables, self.gives))
        return handler(Annotated[Any, read, PlainSerializer(lambda expression: expression.source)])


Lower = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
Upper = BeforeValidator(lambda word: word.strip().upper() if isinstance(word, str) else word)

Name = Annotated[
    str,
    matching(
        r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}",
        "A name is up to 128 letters, digits, dots, hyphens and underscores, with no space. "
        "No dot or hyphen comes first.",
    ),
]
HeaderName = Annotated[
    str, matching(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}", "A header's name is like X-Api-Key, with no space or colon.")
]
Count = Annotated[int, Field(strict=True, ge=1, le=100_000)]
Delay = Annotated[timedelta, PlainValidator(parse_duration), PlainSerializer(format_duration)]
Duration = Annotated[Delay, AfterValidator(_positive)]
JsonSchema = Annotated[Schema, PlainValidator(_schema), PlainSerializer(lambda schema: schema.document)]

PROPOSED = ("args", "action", "before")
APPLIED = (*PROPOSED, "result")
REPLIED = (*APPLIED, "status", "headers", "text", "is_error")
PROBED = (*REPLIED, "probe")

ProposalRule = Annotated[Expression, Cel(PROPOSED, "bool")]
ResultRule = Annotated[Expression, Cel(APPLIED, "bool")]
ReplyRule = Annotated[Expression, Cel(REPLIED, "bool")]
ProbeRule = Annotated[Expression, Cel(PROBED, "bool")]
ResultMap = Annotated[Expression, Cel(APPLIED, "map")]
