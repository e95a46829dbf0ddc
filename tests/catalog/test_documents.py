"""YAML is read as it was meant, or refused with its line."""

import pytest

from catalog import documents
from core.errors import Invalid

BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[no, on, 2020-01-01, 007, 12:30, '5', !!str 5]", ["no", "on", "2020-01-01", "007", "12:30", "5", "5"]),
        ("[True, ~, 5, -1.5, 1e3, 9007199254740993]", [True, None, 5, -1.5, 1000.0, 9007199254740993]),
        ("[&a {x: 1, y: 2}, {y: 3, <<: *a}]", [{"x": 1, "y": 2}, {"x": 1, "y": 3}]),
        ("---\na: 1\n---\n", {"a": 1}),
        (b"```yaml\r\na: 1\r\n```\r\n", {"a": 1}),
        ("a: é\r\n".encode("utf-8-sig"), {"a": "é"}),
        ("a: é\r\n".encode("utf-16"), {"a": "é"}),
    ],
)
def test_values_are_read_as_written(text, value):
    assert documents.load(text) == value


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("risk: high\nrisk: low", "Line 2.*given twice"),
        ("a: 1\n---\nb: 2", "Line 2.*second document"),
        ("a: 1\nAuthorization: !env TOKEN", "Line 2.*tag !env"),
        ("a:\n\tb: 1", "Line 2.*not tabs"),
        ("a:\xa01\nb: 2", "Line 2.*ordinary space"),
        ("a: [1", "Line 2"),
        ("a: &a [*a]", r"\*a names nothing"),
        ("a: é".encode("cp1252") + b"\n\n", "isn't UTF-8"),
        pytest.param("[" * 1000, "64 levels", id="deep"),
        pytest.param(BOMB, "aliases expand", id="aliases"),
    ],
)
def test_what_could_be_misread_is_refused(text, said):
    with pytest.raises(Invalid, match=said):
        documents.load(text)
