"""The terms of a standing approval, as a reviewer types them."""

import re
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django import forms
from django.utils import timezone

from approvals import amounts
from approvals.masking import masked
from approvals.models import Action, Standing
from approvals.standing import terms
from catalog.masking import MASK
from catalog.spec.values import PROPOSED, read_expression
from core import exactjson
from core.wording import span

MOST_ACTIONS = 10_000
USUAL_COUNT = 20
LENGTHS = [timedelta(hours=hours) for hours in (1, 8, 24, 7 * 24, 30 * 24, 90 * 24)]
NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
MONEY = re.compile(r"amount|cents|total|price|cost", re.IGNORECASE)
IDENTIFIER = re.compile(r"(^|_)(id|number|code)$|[a-z]Id$")


class TermsForm(forms.Form):
    condition = forms.CharField(
        label="Approve when",
        widget=forms.Textarea({"rows": 2, "class": "json", "spellcheck": "false"}),
        help_text="A condition over args, before and action. Join parts with &&. Write true to take in every one.",
    )
    agent = forms.ChoiceField(label="Asked for by", required=False)
    most_actions = forms.IntegerField(label="At most this many", min_value=1, max_value=MOST_ACTIONS)
    amount = forms.CharField(label="Add up", required=False, help_text="Optional, such as args.cents.")
    most_amount = forms.DecimalField(
        label="To a total of at most", required=False, min_value=0, max_value=amounts.LARGEST, decimal_places=6
    )
    lasts = forms.TypedChoiceField(
        label="For", coerce=int, choices=[(int(length.total_seconds()), span(length)) for length in LENGTHS]
    )

    def __init__(self, action: Action, data: Any = None) -> None:
        super().__init__(data, initial=_suggested(masked(action)))
        self.action = action
        self.fields["agent"].choices = [("this", action.agent.name), ("any", "Any agent")]  # type: ignore[attr-defined]

    def clean_condition(self) -> str:
        return self._compiled(self.cleaned_data["condition"], "bool")

    def clean_amount(self) -> str:
        return self._compiled(source, "") if (source := self.cleaned_data["amount"]) else ""

    def clean(self) -> None:
        given = self.cleaned_data
        if not self.errors and bool(given["amount"]) != (given["most_amount"] is not None):
            self.add_error(
                "most_amount" if given["amount"] else "amount", "Give both an amount and its total, or neither."
            )

    @property
    def standing(self) -> Standing:
        given = self.cleaned_data
        return Standing(
            tool=self.action.tool,
            agent=None if given["agent"] == "any" else self.action.agent,
            condition=given["condition"],
            most_actions=given["most_actions"],
            amount=given["amount"],
            most_amount=None if given["most_amount"] is None else amounts.stored(given["most_amount"]),
            expires_at=timezone.now() + timedelta(seconds=given["lasts"]),
        )

    def _compiled(self, source: str, gives: str) -> str:
        try:
            expression = read_expression(PROPOSED, gives, source)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        if terms.reads_a_secret(expression, self.action):
            raise forms.ValidationError("This reads a secret field, or something that holds one. Use other fields.")
        return expression.source


def _suggested(action: Action) -> dict[str, Any]:
    """No larger than this one, and with the same choices."""
    initial: dict[str, Any] = {"most_actions": USUAL_COUNT, "lasts": 7 * 24 * 3600}
    initial["condition"] = " && ".join(_likenesses(action))
    for name, value in _sizes(action):
        if MONEY.search(name) and 0 < value <= amounts.LARGEST / USUAL_COUNT:
            return initial | {"amount": f"args.{name}", "most_amount": Decimal(exactjson.dumps(value)) * USUAL_COUNT}
    return initial


def _sizes(action: Action) -> Iterator[tuple[str, int | float]]:
    for name, value in action.arguments.items():
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if is_number and NAME.fullmatch(name) and not IDENTIFIER.search(name):
            yield name, value


def _likenesses(action: Action) -> Iterator[str]:
    yield from (f"args.{name} <= {exactjson.dumps(value)}" for name, value in _sizes(action))
    schema = action.spec.input_schema
    described = schema.document.get("properties", {}) if schema else {}
    for name, value in action.arguments.items():
        is_listed = isinstance(described.get(name), dict) and "enum" in described[name]
        if (
            value != MASK
            and NAME.fullmatch(name)
            and (isinstance(value, bool) or (isinstance(value, str) and (is_listed or name == "currency")))
        ):
            yield f"args.{name} == {exactjson.dumps(value)}"
