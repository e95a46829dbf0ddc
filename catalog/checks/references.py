"""The fields that expressions read, held against the schemas that say which fields there are."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from catalog.compatibility.joints import ACTION
from catalog.expressions import Expression
from catalog.schemas import Caution, Problem
from catalog.spec.values import Spec
from core import exactjson
from core.wording import suggestion

# An output schema describes a success, and these rules also read the bodies of other replies.
ON_ANY_REPLY = {
    "outcomes.refused_when": "result",
    "outcomes.retry_when": "result",
    "outcomes.pending_when": "result",
    "reconcile.absent_when": "probe",
}


@dataclass(frozen=True)
class Shape:
    """What a schema says of the fields at one place in a value."""

    root: Any
    schemas: tuple[Any, ...]

    @classmethod
    def of(cls, schema: Any) -> "Shape":
        return cls(schema, (schema,))

    def fields(self) -> tuple[dict[str, "Shape"], set[str], bool]:
        """Those that are declared, the names of those that are required, and whether others are expected."""
        declared: dict[str, list[Any]] = {}
        required: set[str] = set()
        is_open, waiting, seen = False, list(self.schemas), set()
        while waiting:
            if not isinstance(schema := waiting.pop(), dict) or id(schema) in seen:
                continue
            seen.add(id(schema))
            for name, below in _part(schema, "properties", dict).items():
                declared.setdefault(name, []).append(below)
            required.update(name for name in _part(schema, "required", list) if isinstance(name, str))
            waiting += [branch for key in ("allOf", "anyOf", "oneOf") for branch in _part(schema, key, list)]
            waiting += [schema.get("then"), schema.get("else"), *_part(schema, "dependentSchemas", dict).values()]
            if "$ref" in schema:
                waiting.append(target := self._resolved(schema["$ref"]))
                is_open |= target is None
            others = (schema.get(key, False) for key in ("additionalProperties", "unevaluatedProperties"))
            is_open |= "patternProperties" in schema or any(other is not False for other in others)
        names = [*declared, *sorted(required - declared.keys())]
        shapes = {name: Shape(self.root, tuple(declared.get(name, ()))) for name in names}
        return shapes, required, is_open or not declared

    def _resolved(self, reference: Any) -> Any:
        address, _, pointer = str(reference).partition("#")
        return exactjson.pointed_at(self.root, pointer) if not address and pointer[:1] in ("", "/") else None


def _part(schema: dict[str, Any], key: str, kind: type) -> Any:
    """A schema that is still being typed may hold anything."""
    return schema[key] if isinstance(schema.get(key), kind) else kind()


def shapes(tool: Mapping[str, Any], outputs: Mapping[str, Any]) -> dict[str, Shape]:
    """Each variable's shape, from a tool as written and the output schemas of the tools that it names, by key."""
    schemas = {
        "args": tool.get("input_schema"),
        "action": ACTION,
        "result": tool.get("output_schema"),
        "before": outputs.get("before"),
        "now": outputs.get("before"),
        "probe": outputs.get("reconcile.probe"),
    }
    return {variable: Shape.of(schema) for variable, schema in schemas.items()}


def expressions_in(part: Any, path: exactjson.Path = ()) -> Iterator[tuple[str, Expression]]:
    if isinstance(part, Expression):
        yield exactjson.field_name(path), part
    elif isinstance(part, Spec):
        for key in sorted(part.model_fields_set):
            yield from expressions_in(getattr(part, key), (*path, key))
    elif isinstance(part, tuple):
        for index, member in enumerate(part):
            yield from expressions_in(member, (*path, index))


def problems(field: str, expression: Expression, known: Mapping[str, Shape]) -> Iterator[Problem]:
    found = (
        _along(field, expression, variable, known[variable], path)
        for variable in expression.variables
        if variable in known and not expression.binds(variable)
        for path in expression.fields_of(variable)
    )
    yield from dict.fromkeys(filter(None, found))


def _along(field: str, expression: Expression, variable: str, shape: Shape, path: tuple[str, ...]) -> Problem | None:
    reached, caution = variable, None
    for depth, name in enumerate(path, 1):
        declared, required, is_open = shape.fields()
        if name not in declared:
            if is_open or ON_ANY_REPLY.get(field) == variable:
                break
            return Problem(field, f"The schema of {reached} has no field {name}.{suggestion(name, declared)}")
        if name.isidentifier():
            test, reached = f"has({reached}.{name})", f"{reached}.{name}"
        else:
            test, reached = f'"{name}" in {reached}', f'{reached}["{name}"]'
        shape = declared[name]
        if name not in required and not caution and not expression.guards(variable, path[:depth]):
            advice = f"Without it this can't be evaluated, so test {test} first."
            caution = Caution(field, f"{reached} is optional. {advice}")
    return caution
