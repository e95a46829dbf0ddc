"""Lists of actions: the columns that a row needs, and the filters that live in the address."""

from typing import Any

from django import forms
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.choices import CallableChoiceIterator
from django.utils.html import format_html

from approvals.models import Action, Run
from catalog.models import Tool
from core.accounts.models import Agent
from core.errors import Invalid
from core.wording import counted

PAGE_SIZE = 50
MOST_SUGGESTED = 20
# Each can be a megabyte.
HEAVY = ("arguments", "proposed_arguments", "masked_arguments", "before", "result", "content", "reason")


def light(actions: QuerySet[Action]) -> QuerySet[Action]:
    return actions.select_related("agent").defer(*HEAVY)


def opening_of(run_field: str) -> Subquery:
    """The summary of a saga's first step, which its title starts with."""
    return Subquery(Action.objects.filter(run=OuterRef(run_field), position=1).values("summary")[:1])


def run_title(run: Run, opening: str | None) -> str:
    if not run.is_saga:
        return run.name
    more = f", and {counted(run.size - 1, 'more step')}" if run.size > 1 else ""
    return f"{opening}{more}" if opening else "A saga with no steps yet"


def one_of(label: str, anything: str, choices: Any) -> forms.CharField:
    # The choices are read only when the form is drawn, which a poll that finds no change never does.
    widget = forms.Select({"aria-label": label}, CallableChoiceIterator(lambda: [("", anything), *choices()]))
    return forms.CharField(required=False, widget=widget)


class ToolInput(forms.TextInput):
    """There can be thousands of tools, so names are suggested as they are typed."""

    def render(self, *args: Any, **options: Any) -> Any:
        self.attrs |= {"placeholder": "Any tool", "aria-label": "Tool", "list": "tool-names", "autocomplete": "off"}
        self.attrs |= {"hx-get": reverse("tool-names"), "hx-target": "#tool-names", "hx-sync": "this:replace"}
        self.attrs |= {"hx-trigger": "focus once, input changed delay:150ms"}
        return super().render(*args, **options) + format_html('<datalist id="{}"></datalist>', self.attrs["list"])


class Filters(forms.Form):
    q = forms.CharField(
        required=False, max_length=200, widget=forms.SearchInput({"placeholder": "Search", "aria-label": "Search"})
    )
    agent = one_of("Agent", "Any agent", lambda: Agent.objects.order_by("name").values_list("name", "name"))
    tool = forms.CharField(required=False, widget=ToolInput)

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET, auto_id=False)
        if not self.is_valid():
            name = min(self.errors)
            raise Invalid(f"The filter {name} can't be used. {self.errors[name][0]}")


def tool_names(request: HttpRequest) -> HttpResponse:
    found = Tool.objects.filter(name__icontains=Filters(request).cleaned_data["tool"]).order_by("name")
    return render(request, "actions/parts/names.html", {"names": found.values_list("name", flat=True)[:MOST_SUGGESTED]})
