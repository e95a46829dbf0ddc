"""Every action, newest first."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from approvals import access
from approvals.pages import lists
from core.accounts.roles import visitor


def history(request: HttpRequest) -> HttpResponse:
    filters = lists.HistoryFilters(request)
    actions = lists.light(filters.narrow(access.actions(visitor(request)))).order_by("-pk")
    page = Paginator(actions, lists.PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "actions/history.html", {"page": page, "filters": filters})
