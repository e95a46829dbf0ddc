"""Amounts that count against a cap. They are held in millionths, so that sums are exact on both databases."""

import math
from decimal import Decimal

from catalog.expressions import Expression, ExpressionError, Scope
from core import exactjson

UNIT = 1_000_000
LARGEST = 10**12


def of(expression: Expression, scope: Scope) -> int | None:
    """None unless it is a number that can be counted. A negative one would make room under the cap."""
    try:
        value = expression.value(scope)
    except ExpressionError:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= LARGEST:
        return None
    return stored(Decimal(exactjson.dumps(value)))


def stored(amount: Decimal) -> int:
    return math.ceil(amount * UNIT)


def shown(millionths: int) -> str:
    return f"{(Decimal(millionths) / UNIT).normalize():,f}"
