"""A Python function as a tool: its call as JSON, its signature as a schema, and approved arguments as a call again."""

import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property, partial
from inspect import Parameter
from typing import Any, get_type_hints

from lastcall_client import exact
from lastcall_client.errors import NothingHappened
from lastcall_client.permits import Local


class Function:
    def __init__(self, function: Callable[..., Any], *, ignore: Collection[str]) -> None:
        self._function, self._signature = function, inspect.signature(function)
        parameters = self._signature.parameters
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("A generator can't be gated: it would run after its outcome had been reported.")
        if any(parameter.kind == Parameter.VAR_POSITIONAL for parameter in parameters.values()):
            raise TypeError("A function with *args can't be gated: a reviewer needs each argument's name.")
        if missing := set(ignore) - parameters.keys():
            raise TypeError(f"`ignore` names {min(missing)}, which is not a parameter.")
        self._ignored = set(ignore) | (set(list(parameters)[:1]) & {"self", "cls"})
        self._rest = next((name for name, one in parameters.items() if one.kind == Parameter.VAR_KEYWORD), None)
        self._shown = {name: one for name, one in parameters.items() if name not in (*self._ignored, self._rest)}
        # A coroutine behind an ordinary decorator must be awaited too, or it would run after the report.
        self.is_async = any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function))))

    @property
    def stands_alone(self) -> bool:
        """Whether an action's arguments are all that it needs, as they must be for a compensation."""
        return all(self._signature.parameters[name].default is not Parameter.empty for name in self._ignored)

    def given(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        rest = bound.arguments.pop(self._rest) if self._rest else {}
        return {**bound.arguments, **rest}

    def shown(self, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if name not in self._ignored}

    def local(self, given: dict[str, Any]) -> Local:
        return Local(partial(self._run, given), self.is_async, self._describe)

    def returned(self, result: Any) -> Any:
        """A stored result, as the type that the function would have returned."""
        with suppress(ValueError):
            return self._typed("return", result)
        return result

    def _run(self, given: dict[str, Any], approved: dict[str, Any]) -> Any:
        try:
            values = {name: self._value(name, value, given) for name, value in self.shown(approved).items()}
            values |= {name: given[name] for name in self._ignored & given.keys()}
            by_place = [one for one in self._signature.parameters.values() if one.kind == Parameter.POSITIONAL_ONLY]
            places = [values.pop(one.name, one.default) for one in by_place]  # a gap would shift the later ones
            if any(value is Parameter.empty for value in places):
                raise TypeError("a positional argument is missing")
            bound = self._signature.bind(*places, **values)
        except (TypeError, ValueError) as error:
            raise NothingHappened(f"The approved arguments don't fit the function: {error}") from error
        return self._function(*bound.args, **bound.kwargs)

    def _value(self, name: str, approved: Any, given: dict[str, Any]) -> Any:
        # Compared now, since the caller's object may have changed while the reviewer was reading.
        if name in given and exact.dumps(given[name]) == exact.dumps(approved):
            return given[name]
        return self._typed(name, approved)

    def _typed(self, name: str, value: Any) -> Any:
        adapter = self._adapter(name)
        return adapter.validate_python(value) if adapter else value

    def _adapter(self, name: str) -> Any:
        from pydantic import PydanticUserError, TypeAdapter  # slow to import, and an unedited call doesn't need it

        with suppress(KeyError, PydanticUserError):
            return TypeAdapter(self._hints[name])
        return None

    @cached_property
    def _hints(self) -> dict[str, Any]:
        with suppress(NameError):  # a type that is imported only for the type checker
            return get_type_hints(self._function, include_extras=True)
        return {}

    def _describe(self) -> tuple[str, dict[str, Any]]:
        from pydantic import TypeAdapter

        adapters = [(name, "validation", self._adapter(name) or TypeAdapter(Any)) for name in self._shown]
        found, definitions = TypeAdapter.json_schemas(adapters)  # type: ignore[arg-type]
        schema = {
            "type": "object",
            "properties": {name: schema for (name, _), schema in found.items()},
            "required": [name for name, one in self._shown.items() if one.default is Parameter.empty],
            "additionalProperties": self._rest is not None,
        }
        return inspect.getdoc(self._function) or "", schema | definitions
