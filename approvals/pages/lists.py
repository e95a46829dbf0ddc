"""Lists of actions: the columns that a row needs, and the filters that live in the address."""

from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.choices import CallableChoiceIterator

from approvals.models import Action
from approvals.states import State
from catalog.models import Tool
from core.accounts.models import Agent
from core.errors import Invalid

PAGE_SIZE = 50
HEAVY = ("arguments", "proposed_arguments", "before", "result", "content", "reason")  # each can be a megabyte


def light(actions: QuerySet[Action]) -> QuerySet[Action]:
    return actions.select_related("agent").defer(*HEAVY)


def one_of(label: str, anything: str, choices: Any) -> forms.CharField:
    # The choices are read only when the form is drawn, which a poll that finds no change never does.
    widget = forms.Select({"aria-label": label}, CallableChoiceIterator(lambda: [("", anything), *choices()]))
    return forms.CharField(required=False, widget=widget)


class Filters(forms.Form):
    q = forms.CharField(required=False, widget=forms.SearchInput({"placeholder": "Search", "aria-label": "Search"}))
    agent = one_of("Agent", "Any agent", lambda: Agent.objects.order_by("name").values_list("name", "name"))
    tool = one_of("Tool", "Any tool", lambda: Tool.objects.order_by("name").values_list("name", "name"))

    lookups = {"agent": "agent__name", "tool": "tool"}

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET, auto_id=False)
        if not self.is_valid():
            raise Invalid(f"The filter {min(self.errors)} holds a character that nothing can contain.")

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        given = self.cleaned_data
        if words := given["q"]:
            named = Q(pk=words) | Q(run=words) | Q(run__name=words)
            rows = rows.filter(named | Q(summary__icontains=words) | Q(on_behalf_of__icontains=words))
        return rows.filter(**{lookup: given[name] for name, lookup in self.lookups.items() if given[name]})


class HistoryFilters(Filters):
    state = one_of("State", "Any state", lambda: State.choices)

    lookups = Filters.lookups | {"state": "state"}
