"""The client's JSON."""

import enum
import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from lastcall_client import exact

LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


class Price(BaseModel):
    amount: Decimal = Field(alias="Amount")


@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8))
def test_plain_values_are_written_as_the_standard_library_writes_them(value):
    assert exact.dumps(value) == json.dumps(value, ensure_ascii=False)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (exact.loads("[10.10, 1e16, -0.0]"), "[10.10, 1e16, -0.0]"),
        (Price(Amount="10.10"), '{"Amount": 10.10}'),
        ({1: {date(2027, 1, 4)}}, '{"1": ["2027-01-04"]}'),
        ((Path("a/b"), enum.Enum("Tier", {"GOLD": "gold"}).GOLD), '["a/b", "gold"]'),
    ],
)
def test_other_values_lose_nothing(value, text):
    assert exact.dumps(value) == text
