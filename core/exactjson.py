"""JSON that comes out with the characters it went in with: large ids, `10.10` and the order of keys all survive."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Iterator
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context
from typing import Any, Self

import msgspec

MAX_DEPTH = 64
MAX_DIGITS = 1000
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
SURROGATE = re.compile("[\ud800-\udfff]")

_TOO_LONG = 10**MAX_DIGITS
_UNROUNDED = Context(prec=MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])

Path = tuple[str | int, ...]


class Number(float):
    """A number with a fraction or an exponent, which remembers how it was written."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = str(text)
        return number


class BadJSON(ValueError):
    def __init__(self, path: Path, problem: str) -> None:
        self.field = field_name(path)
        super().__init__(f"{self.field or 'The JSON'} {problem}.")


class _Flaw:
    """Stands where the parser met something wrong, so that the walk that follows can name the place."""

    def __init__(self, problem: str, *key: str) -> None:
        self.problem, self.key = problem, key


def field_name(path: Iterable[str | int]) -> str:
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return storable(name.removeprefix("."))[:200]


def pointed_at(value: Any, pointer: str) -> Any:
    """The part that a JSON Pointer such as `/items/0` names, or None."""
    for step in pointer.split("/")[1:]:
        members = {str(index): one for index, one in enumerate(value)} if isinstance(value, list) else value
        value = members.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(members, dict) else None
    return value


def storable(text: str) -> str:
    """Text that both databases and the expression engine take whole."""
    return UNSTORABLE.sub("\ufffd", text)


def parse(text: str | bytes, at: Path = ()) -> Any:
    """Read JSON from a caller, refusing whatever two readers could understand differently."""
    try:
        value = json.loads(
            text, object_pairs_hook=_object, parse_int=_integer, parse_float=_fraction, parse_constant=_constant
        )
    except RecursionError:
        raise BadJSON(at, f"is nested more than {MAX_DEPTH} levels deep") from None
    except ValueError as error:
        raise BadJSON(at, f"can't be read: {error}") from None
    ensure_storable(value, at)
    return value


def ensure_storable(value: Any, at: Path = ()) -> None:
    kind = type(value)
    if kind is str:
        if UNSTORABLE.search(value):
            raise BadJSON(at, "holds a NUL or half of a surrogate pair")
    elif kind is dict or kind is list:
        if len(at) >= MAX_DEPTH:
            raise BadJSON(at[:2], f"is nested more than {MAX_DEPTH} levels deep")
        for key, member in value.items() if kind is dict else enumerate(value):
            if isinstance(key, str) and UNSTORABLE.search(key):
                raise BadJSON((*at, key), "has a NUL or half of a surrogate pair in its name")
            ensure_storable(member, (*at, key))
    elif kind is _Flaw:
        raise BadJSON((*at, *value.key), value.problem)
    elif isinstance(value, float) and not math.isfinite(value):
        raise BadJSON(at, "is not a finite number")


def _object(pairs: list[tuple[str, Any]]) -> Any:
    members = dict(pairs)
    if len(members) == len(pairs):
        return members
    repeated = next(key for key, _ in pairs if members.pop(key, pairs) is pairs)
    return _Flaw("is given twice", repeated)


def _integer(text: str) -> int | _Flaw:
    # Not far beyond this, a number can be stored but not read back.
    return int(text) if len(text) <= MAX_DIGITS else _Flaw(f"has more than {MAX_DIGITS:,} digits")


def _fraction(text: str) -> Number | _Flaw:
    if len(text) > MAX_DIGITS:
        return _Flaw(f"has more than {MAX_DIGITS:,} digits")
    number = Number(text)
    # Rules would see zero where the destination might not.
    return _Flaw("is too close to zero") if not number and re.match(r"[^eE]*[1-9]", text) else number


def _constant(name: str) -> _Flaw:
    return _Flaw(f"is {name}, which JSON doesn't allow")


def parse_reply(text: str) -> Any:
    """Read what a destination sent. This never fails, since the effect has happened: what isn't JSON stays text."""
    try:
        return _mended(json.loads(text, parse_float=Number, parse_constant=int), MAX_DEPTH)
    except (ValueError, RecursionError):
        return text


def _mended(value: Any, depth: int) -> Any:
    if depth < 0:
        raise RecursionError
    if type(value) is int and abs(value) >= _TOO_LONG:
        raise ValueError
    if type(value) is str:
        return SURROGATE.sub("\ufffd", value)
    if type(value) is dict:
        return {_mended(key, depth): _mended(member, depth - 1) for key, member in value.items()}
    if type(value) is list:
        return [_mended(member, depth - 1) for member in value]
    return value


def plain(value: Any) -> Any:
    """The value in built-in types and without NUL, as the schema and expression engines need it."""
    kind = type(value)
    if kind is str:
        return value.replace("\x00", "\ufffd")
    if kind is dict:
        return {plain(key): plain(member) for key, member in value.items()}
    if kind is list:
        return [plain(member) for member in value]
    return float(value) if kind is Number else value


def numbers(value: Any) -> Iterator[Number]:
    """Every number in the value that has a fraction or an exponent."""
    if type(value) is Number:
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from numbers(member)


def _by_value(number: Number) -> msgspec.Raw:
    value = _UNROUNDED.normalize(_UNROUNDED.create_decimal(number.text))
    whole = math.isfinite(number) and value == value.to_integral_value()
    return msgspec.Raw(str(int(value) if whole else value))


_encoder = msgspec.json.Encoder(enc_hook=lambda number: msgspec.Raw(number.text))
_canonical = msgspec.json.Encoder(enc_hook=_by_value, order="sorted")
encode = _encoder.encode
loads = msgspec.json.Decoder(float_hook=Number).decode
"""Read JSON that `dumps` wrote."""


def dumps(value: Any, *, indent: int = 0) -> str:
    return (msgspec.json.format(encode(value), indent=indent) if indent else encode(value)).decode()


def fingerprint(*values: Any) -> str:
    """Equal for values that mean the same, whatever the order of their keys or the spelling of their numbers."""
    return hashlib.sha256(_canonical.encode(values)).hexdigest()


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`changes` laid deeply over `base`. A null removes a field."""
    result = dict(base)
    for key, change in changes.items():
        if change is None:
            result.pop(key, None)
        elif isinstance(change, dict):
            below = result.get(key)
            result[key] = merged(below if isinstance(below, dict) else {}, change)
        else:
            result[key] = change
    return result
