"""Checking one expression as it is typed, and trying it against a sample."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from pydantic import ValidationError

from catalog.changes import reviews
from catalog.checks import references
from catalog.checks.references import Shape
from catalog.expressions import Expression, ExpressionError, Scope
from catalog.models import Tool
from catalog.schemas import Caution
from catalog.spec.positions import without_all
from catalog.spec.tools import ToolSpec
from catalog.spec.values import Cel, read_expression
from core import exactjson
from core.wording import sentence, shortened

MOST_FIELDS = 40
UNLESS_GIVEN = {
    "action": {"id": "act_sample", "key": "sample-key", "sent_at": "2030-01-01T00:00:00+00:00", "on_behalf_of": ""},
    "status": 200,
    "headers": {},
    "text": "",
    "is_error": False,
}
EXAMPLES = {"string": "text", "integer": 1, "number": 1.5, "boolean": True, "array": []}


@dataclass
class Tryout:
    variables: dict[str, list[str]]  # each with the fields that its schema declares
    errors: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    value: str = ""
    failure: str = ""  # why there is no value


def shapes_of(source: Mapping[str, Any]) -> dict[str, Shape]:
    named = reviews.partners(source)
    rows = Tool.objects.filter(name__in=named.values()).values_list("name", "current__source", "draft__source")
    outputs = {name: (current or draft or {}).get("output_schema") for name, current, draft in rows}
    return references.shapes(_as_rules_see_it(source), {key: outputs.get(name) for key, name in named.items()})


def _as_rules_see_it(source: Mapping[str, Any]) -> Mapping[str, Any]:
    if source.get("from_service") and source.get("input_schema"):
        with suppress(ValidationError):  # a draft need not be valid
            parts = {key: source.get(key) for key in ("request", "from_service", "input_schema")}
            supplied = ToolSpec.read(parts | {"name": "draft", "service": "any"}).supplied
            return {**source, "input_schema": without_all(source["input_schema"], supplied)}
    return source


def attempt(place: str, cel: Cel, text: str, shapes: Mapping[str, Shape], sample: str) -> Tryout:
    fields = {name: list(islice(shape.fields()[0], MOST_FIELDS)) for name, shape in shapes.items()}
    tryout = Tryout({name: fields.get(name, []) for name in cel.variables})
    if not text:
        return tryout
    try:
        expression = read_expression(cel.variables, cel.gives, text)
    except ValueError as error:
        tryout.errors = [str(error)]
        return tryout
    for problem in references.problems(place, expression, shapes):
        (tryout.cautions if isinstance(problem, Caution) else tryout.errors).append(problem.message)
    if sample.strip() and not tryout.errors:
        try:
            tryout.value = shortened(exactjson.dumps(_value(expression, cel, sample)))
        except ValueError as error:
            tryout.failure = sentence(str(error))
    return tryout


def _value(expression: Expression, cel: Cel, sample: str) -> Any:
    if not isinstance(given := exactjson.parse(sample, ("sample",)), dict):
        raise ExpressionError('A sample is a map of variables, such as {"args": {}}.')
    variables = UNLESS_GIVEN | given
    if missing := [name for name in expression.variables if name not in variables]:
        raise ExpressionError(f"The sample has no {missing[0]}.")
    evaluate = {"bool": expression.truth, "map": expression.mapping}.get(cel.gives, expression.value)
    return evaluate(Scope(**{name: variables[name] for name in expression.variables}))


def sample_for(shapes: Mapping[str, Shape]) -> str:
    """Made-up values in the shape of the schemas, as something to start from."""
    made = {name: _example(shape, 2) for name, shape in shapes.items() if shape.root and name not in ("action", "now")}
    return exactjson.dumps({"args": {}} | made, indent=2)


def _example(shape: Shape, depth: int) -> Any:
    declared, required, _ = shape.fields()
    if declared:
        names = sorted(declared, key=lambda name: name not in required)[: MOST_FIELDS // 4 if depth else 0]
        return {name: _example(declared[name], depth - 1) for name in names}
    schema = next((one for one in shape.schemas if isinstance(one, dict)), {})
    if isinstance(choices := schema.get("enum"), list) and choices:
        return choices[0]
    return EXAMPLES.get(str(schema.get("type")), {})
