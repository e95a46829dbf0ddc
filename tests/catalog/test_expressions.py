"""An expression gives a JSON value or an error, and an error is never true."""

import pytest

from catalog.expressions import ExpressionError, Scope, compiled
from core import exactjson

ARGUMENTS = '{"cents": 500, "rate": 10.10, "exact": 1.000000000000000001, "id": 9007199254740993, "name": "Ada"}'


def scope(arguments=ARGUMENTS):
    return Scope(args=exactjson.parse_reply(arguments))


def expression(source):
    return compiled(source, ("args", "before"))


@pytest.mark.parametrize(
    ("source", "truth"),
    [
        ("args.cents > 100", True),
        ("args.cents > 1000", False),
        ("args.rate > 10", True),
        ("args.id == 9007199254740992", False),
        ("// It's large.\nargs.cents > 100 // Isn't it?", True),
        ('"""a"b""" != args.name + "x"', True),
        ('"http://x" != args.name', True),
        ("args.missing > 1", None),
        ("!(args.missing > 1)", None),
        ("args.name > 1", None),
        ("args.name", None),
        ("args.cents / 0 > 1", None),
        ("before.total > 1", None),
    ],
)
def test_a_rule_is_true_false_or_cannot_be_told(source, truth):
    assert expression(source).test(scope()) is truth


@pytest.mark.parametrize(
    ("source", "json"),
    [
        ('{"b": args.id, "a": [args.name, null]}', '{"a":["Ada",null],"b":9007199254740993}'),
        ("[args.rate, args.exact, args.rate * 2.0]", "[10.10,1.000000000000000001,20.2]"),
        ('money(123456, "usd")', '"$1,234.56"'),
        ('[money(-5, "EUR"), money(500, "JPY"), money(500, "KWD")]', '["-€0.05","500 JPY","0.500 KWD"]'),
    ],
)
def test_a_value_keeps_its_digits(source, json):
    assert exactjson.dumps(expression(source).value(scope())) == json


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        ("1.0 / 0.0", "{}"),
        ('b"x"', "{}"),
        ("{[args.cents]: 1}", "{}"),
        ('money(args.cents, "USD")', '{"cents": 1.5}'),
        ("args.id", '{"id": 123456789012345678901234567890}'),
        ("args.a", '{"a": 1.000000000000000001, "b": 1.000000000000000002}'),
    ],
)
def test_what_cannot_be_given_exactly_is_an_error(source, arguments):
    with pytest.raises(ExpressionError):
        expression(source).value(scope(arguments))


def test_a_number_has_the_same_identity_however_it_was_spelled():
    identities = [expression("args.n").value(scope(f'{{"n": {n}}}')) for n in ("50", "50.0", "5e1")]

    assert len(set(map(exactjson.fingerprint, identities))) == 1


def test_text_after_a_nul_is_still_seen():
    assert expression('args.text == "ok"').test(scope('{"text": "ok\\u0000, but no"}')) is False
