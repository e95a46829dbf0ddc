"""JSON whose numbers keep their digits."""

import json
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any, Self

CONSTANTS = {None: "null", True: "true", False: "false"}


class Number(float):
    """A float that prints as it was written, so that `Decimal(str(number))` is exact."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = str(text)
        return number

    def __repr__(self) -> str:
        return self.text


class Verbatim(str):
    """JSON that has been written already."""


def loads(text: str | bytes) -> Any:
    return json.loads(text, parse_float=Number, object_pairs_hook=_object)


def understood(output: Any) -> Any:
    """A tool's output as rules and compensations read it: text that holds a JSON object or array is that JSON."""
    if isinstance(output, str) and output.startswith(("{", "[")):
        with suppress(ValueError):
            return loads(output)
    return output


def dumps(value: Any) -> str:
    if isinstance(value, str):
        return value if isinstance(value, Verbatim) else encode_basestring(value)
    if value is None or isinstance(value, bool):
        return CONSTANTS[value]
    if isinstance(value, int):
        return int.__repr__(value)
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(dumps, value))}]"
    if isinstance(value, (dict, Mapping)):
        return "{" + ", ".join([f"{_name(name)}: {dumps(member)}" for name, member in value.items()]) + "}"
    if isinstance(value, (float, Decimal)):
        text = str(value) if isinstance(value, (Number, Decimal)) else float.__repr__(value)
        if not Decimal(text).is_finite():
            raise ValueError(f"JSON has no way to say {text}.")
        return text
    return dumps(_simpler(value))


def _name(name: Any) -> str:
    text = dumps(name)
    return text if text.startswith('"') else json.dumps(text)


def _simpler(value: Any) -> Any:
    from pydantic import TypeAdapter  # slow to import, and plain values don't need it

    adapter: TypeAdapter[Any] = TypeAdapter(Any)
    # A model or a dataclass is opened in Python's mode, since JSON's would turn its decimals into strings.
    fields = adapter.dump_python(value, by_alias=True)
    return fields if isinstance(fields, dict) else adapter.dump_python(value, mode="json")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("A key is given twice.")
    return members
