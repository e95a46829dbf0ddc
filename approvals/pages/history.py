"""Every action, newest first."""

from datetime import UTC, datetime, time

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from approvals import access, search
from approvals.pages import lists
from approvals.states import State
from core.accounts.models import User
from core.accounts.roles import visitor
from core.audit.filters import day


class Filters(lists.Filters):
    person = lists.one_of(
        "Decided by", "Any reviewer", lambda: User.objects.order_by("username").values_list("username", "username")
    )
    state = lists.one_of("State", "Any state", lambda: State.choices)
    since = day()
    until = day()
    before = forms.RegexField("^act_[0-9a-f]{26}$", required=False)

    @property
    def wanted(self) -> search.Wanted:
        given = dict(self.cleaned_data)
        for name, at in (("since", time.min), ("until", time.max)):
            given[name] = given[name] and datetime.combine(given[name], at, UTC)
        return search.Wanted(given.pop("q"), **given)


def history(request: HttpRequest) -> HttpResponse:
    user, filters = visitor(request), Filters(request)
    found = search.find(user, filters.wanted, most=lists.PAGE_SIZE)
    rows = lists.light(access.actions(user)).filter(pk__in=found.ids).order_by("-pk")
    return render(request, "actions/history.html", {"rows": rows, "found": found, "filters": filters})
