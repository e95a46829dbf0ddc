"""CEL, behind the one door that knows its traps: an error is a truthy value there, and so is `false`."""

import math
import re
from collections.abc import Iterable
from datetime import datetime
from functools import cache, cached_property, lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_strings

from catalog.money import money
from core import exactjson
from core.wording import shortened

MAX_LENGTH = 4000
STRING_OR_COMMENT = re.compile(r"""//[^\n]*|("{3}|'{3}|"|')(?:\\.|[^\\])*?\1""", re.DOTALL)
PLAIN_STRING = re.compile(r"""(["'])([^"'\\]+)\1""")
STEP = re.compile(r'\.(\w+)\b(?!\s*\()|\[\s*"(\d+)"\s*\]')  # `.name` that isn't a call, or `["name"]`


class ExpressionError(ValueError):
    def __init__(self, message: str) -> None:
        bare = re.sub(r"^[A-Z_]+: (ERROR: <input>:)?| \[[A-Z_]+\]$", "", message)
        super().__init__(shortened(exactjson.storable(bare)))


@cache
def _environment(variables: tuple[str, ...]) -> cel.Env:
    overloads = [
        cel.Overload(f"money_{amount.name()}", cel.Type.STRING, [amount, cel.Type.STRING], impl=money)
        for amount in (cel.Type.INT, cel.Type.UINT, cel.Type.DOUBLE)
    ]
    return cel.NewEnv(
        variables=dict.fromkeys(variables, cel.Type.DYN),
        extensions=[ext_strings.ExtStrings()],
        functions=[cel.FunctionDecl("money", overloads)],
    )


class Expression:
    def __init__(self, source: str, variables: tuple[str, ...]) -> None:
        if len(source) > MAX_LENGTH:
            raise ExpressionError(f"An expression can be at most {MAX_LENGTH:,} characters long.")
        try:
            self._program = _environment(variables).compile(source)
            self.gives = self._program.return_type().name().partition("<")[0].lower()
        except RuntimeError as error:
            raise ExpressionError(str(error).splitlines()[0]) from None
        self.source = source
        self._strings: list[str] = []
        self._code = STRING_OR_COMMENT.sub(self._set_aside, source)
        self.variables = tuple(name for name in variables if self.mentions(name))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and other.source == self.source

    def __hash__(self) -> int:
        return hash(self.source)

    def mentions(self, *names: str) -> bool:
        return any(re.search(rf"(?<![\w.]){re.escape(name)}\b", self._code) for name in names)

    def fields_of(self, variable: str) -> Iterable[tuple[str, ...]]:
        """The paths that the expression reads from a variable, with dots or with names in brackets."""
        return filter(None, self.reads(variable))

    def reads(self, variable: str) -> Iterable[tuple[str, ...]]:
        """Like `fields_of`, with an empty path for each use of the whole."""
        return (self._steps(found.end()) for found in re.finditer(rf"(?<![\w.]){variable}\b", self._code))

    def guards(self, variable: str, path: tuple[str, ...]) -> bool:
        """Whether the expression asks if this field is there, with `has()` or `in`."""
        for found in re.finditer(rf'(?:\bhas\(|"(\d+)"\s*in\s)\s*{variable}\b', self._code):
            last = (self._strings[int(found[1])],) if found[1] else ()
            if self._steps(found.end()) + last == path:
                return True
        return False

    def _set_aside(self, literal: re.Match[str]) -> str:
        """Text must not be read as code, so it gives way to its number in `_strings`."""
        if not (plain := PLAIN_STRING.fullmatch(literal[0])):
            return '""'
        self._strings.append(plain[2])
        return f'"{len(self._strings) - 1}"'

    def _steps(self, start: int) -> tuple[str, ...]:
        names = []
        while step := STEP.match(self._code, start):
            names.append(step[1] or self._strings[int(step[2])])
            start = step.end()
        return tuple(names)

    def binds(self, name: str) -> bool:
        """Whether a macro, as in `items.all(result, ...)`, gives the name a meaning of its own."""
        return bool(re.search(rf"\.(all|exists|exists_one|filter|map)\(\s*{name}\s*,", self._code))

    def value(self, scope: "Scope") -> Any:
        """The result as JSON values. Raises `ExpressionError`."""
        try:
            answer = self._program.eval(data=scope.values(self.variables))
            value = answer.plain_value()
        except RuntimeError as error:
            raise ExpressionError(str(error)) from None
        if answer.type() == cel.Type.ERROR:
            raise ExpressionError(str(value))
        return _as_json(value, scope)

    def mapping(self, scope: "Scope") -> dict[str, Any]:
        if not isinstance(value := self.value(scope), dict):
            raise ExpressionError("The expression didn't give a map.")
        return value

    def truth(self, scope: "Scope") -> bool:
        if not isinstance(value := self.value(scope), bool):
            raise ExpressionError("The expression gave neither true nor false.")
        return value

    def test(self, scope: "Scope") -> bool | None:
        """True, false, or None if it can't be evaluated. Each caller says what None means there."""
        try:
            return self.truth(scope)
        except ExpressionError:
            return None


compiled = lru_cache(maxsize=20_000)(Expression)


class Scope:
    """The variables that expressions see. Each is converted once, and only if one of them reads it."""

    def __init__(self, **variables: Any) -> None:
        self._given = variables
        self._plain: dict[str, Any] = {}

    def plus(self, **variables: Any) -> "Scope":
        wider = Scope(**(self._given | variables))
        wider._plain = {name: value for name, value in self._plain.items() if name not in variables}
        return wider

    def values(self, names: Iterable[str]) -> dict[str, Any]:
        for name in names:
            if name in self._given and name not in self._plain:
                self._plain[name] = exactjson.plain(self._given[name])
        return self._plain

    def spelling(self, value: float) -> exactjson.Number:
        """CEL holds a fraction as a double. One that only passed through gets all of its digits back."""
        alike = self._numbers.get(value, {})
        if len(alike) > 1:
            raise ExpressionError(f"Several different numbers round to {value!r}, so it can't be told which is meant.")
        return next(iter(alike.values()), exactjson.Number(repr(value)))

    @cached_property
    def _numbers(self) -> dict[float, dict[str, exactjson.Number]]:
        found: dict[float, dict[str, exactjson.Number]] = {}
        for number in exactjson.numbers(self._given):
            found.setdefault(number, {}).setdefault(exactjson.fingerprint(number), number)
        return found


def _as_json(value: Any, scope: Scope) -> Any:
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return scope.spelling(value)
    if isinstance(value, list):
        return [_as_json(member, scope) for member in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        # CEL's maps have no fixed order, and a resend must be the same bytes.
        return {key: _as_json(value[key], scope) for key in sorted(value)}
    if isinstance(value, datetime):
        return value.isoformat()
    raise ExpressionError(f"The expression gave {value!r}, which JSON can't hold.")
