"""What a maintainer types about a tool's tests. `catalog.spec.cases` judges it."""

from typing import Any

from django import forms

from core import exactjson
from core.unseen import escaped

Source = dict[str, Any]


class CaseForm(forms.Form):
    name = forms.CharField(max_length=200)
    contract = forms.ChoiceField(
        label="It is",
        choices=[("inside", "Inside the contract: it must work"), ("outside", "Outside it: it must be refused")],
    )
    arguments = forms.CharField(
        label="Arguments, as JSON",
        initial="{}",
        widget=forms.Textarea({"class": "json", "rows": 6, "spellcheck": "false"}),
        help_text="Everyone on the team can read a case, and it is exported. Use test values, never real secrets.",
    )
    vary = forms.CharField(
        label="Vary each call (optional)",
        required=False,
        help_text='An expression that is laid over the arguments, such as {"email": action.key + "@example.com"}',
    )

    @classmethod
    def showing(cls, case: Source) -> "CaseForm":
        return cls(initial=case | {"arguments": escaped(exactjson.dumps(case.get("arguments", {}), indent=2))})

    def clean_arguments(self) -> Any:
        try:
            arguments = exactjson.parse(self.cleaned_data["arguments"])
        except exactjson.BadJSON as error:
            raise forms.ValidationError(str(error)) from None
        if not isinstance(arguments, dict):
            raise forms.ValidationError('The arguments are a map, such as {"cents": 500}.')
        return arguments


class TermsForm(forms.Form):
    target = forms.CharField(help_text="The share of calls that must meet the postconditions.")
    calls = forms.IntegerField(help_text="In each run, shared among the cases that are inside the contract.")
    effect_id = forms.CharField(
        label="What names an effect (optional)",
        required=False,
        help_text="For the rehearsal, such as result.data.id. Left empty: result.id, or what the compensation reads.",
    )


def said(form: forms.Form) -> Source:
    return {key: None if value == "" else value for key, value in form.cleaned_data.items()}
