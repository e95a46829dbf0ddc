"""The actions that wait for a reviewer, beside the one that is open."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Exists, F, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals import access
from approvals.models import Action, Decision, Verdict
from approvals.pages import deciding, details, lists, live
from approvals.states import State, Wait
from core.accounts.models import User
from core.accounts.roles import visitor


def waiting(user: User) -> QuerySet[Action]:
    return access.actions(user).filter(state=State.PENDING, waiting_for=Wait.REVIEWER)


def inbox(request: HttpRequest, action_id: str = "") -> HttpResponse:
    user, filters = visitor(request), lists.Filters(request)
    refused = None
    if request.method == "POST":
        onward = after(request, action_id)
        if not (refused := deciding.submit(request, action_id)):
            return redirect(onward)

    page = _page(request, filters)
    shown = action_id or (page[0].pk if page else "")
    rows = [(row.pk, row.digest, row.is_approved_by_me) for row in page]

    def context() -> dict[str, Any]:
        listed = {"page": page, "filters": filters, "is_chosen": bool(action_id), "query": _query(request)}
        edit_url = {"edit_url": address(request, shown, "inbox-edit")} if shown else {}
        return listed | edit_url | (deciding.context(request, shown, refused) if shown else {})

    return live.page(
        request,
        "inbox/inbox.html",
        context,
        watching=(rows, page.paginator.count, details.progress(user, shown) if shown else None),
        url=address(request, shown),  # naming the open action, so that an arrival never takes its place
        status=refused.status if refused else 200,
    )


def after(request: HttpRequest, action_id: str) -> str:
    """Where to go once this action is decided: to the one below it, or else the nearest above."""
    page = _page(request, lists.Filters(request))
    rows = [*page, *(page.paginator.page(page.next_page_number())[:1] if page.has_next() else ())]
    at = next((index for index, row in enumerate(rows) if row.pk == action_id), 0)
    nearest = (row.pk for row in [*rows[at:], *reversed(rows[:at])] if not row.is_approved_by_me)
    return address(request, next((pk for pk in nearest if pk != action_id), ""))


def address(request: HttpRequest, action_id: str, url_name: str = "inbox") -> str:
    return reverse(url_name, args=[action_id] if action_id else []) + _query(request)


def _query(request: HttpRequest) -> str:
    return f"?{request.GET.urlencode()}" if request.GET else ""


def _page(request: HttpRequest, filters: lists.Filters) -> Page[Any]:
    user = visitor(request)
    mine = Decision.objects.filter(
        action=OuterRef("pk"), digest=OuterRef("digest"), reviewer=user, verdict=Verdict.APPROVE
    )
    rows = lists.light(filters.narrow(waiting(user))).annotate(is_approved_by_me=Exists(mine))
    soonest_first = rows.order_by(F("expires_at").asc(nulls_last=True), "pk")
    return Paginator(soonest_first, lists.PAGE_SIZE).get_page(request.GET.get("page"))
