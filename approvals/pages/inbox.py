"""The requests that wait for a reviewer, beside the one that is open. A run's requests share a card."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Count, Exists, F, Min, OuterRef, QuerySet, TextField
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals import access
from approvals.models import Action, Decision, Verdict
from approvals.pages import deciding, details, lists, live
from approvals.states import State, Wait
from core.accounts.models import User
from core.accounts.roles import visitor
from core.errors import Refusal

MOST_HELD = 10


@dataclass(frozen=True)
class Row:
    first: Action
    size: int
    deadline: datetime | None
    is_approved_by_me: bool

    @property
    def pk(self) -> str:
        """What it opens: the run's card, or the one action."""
        return str(self.first.run_id if self.size > 1 else self.first.pk)


def waiting(user: User) -> QuerySet[Action]:
    return access.actions(user).filter(state=State.PENDING, waiting_for=Wait.REVIEWER)


def inbox(request: HttpRequest, action_id: str = "") -> HttpResponse:
    refused = None
    if request.method == "POST":
        onward = after(request, action_id)
        if not (refused := deciding.submit(request, action_id)):
            return redirect(onward)
    return show(request, action_id, refused)


def show(request: HttpRequest, chosen: str, refused: Refusal | None) -> HttpResponse:
    """`chosen` is the id of an action or of a run."""
    user, filters = visitor(request), lists.Filters(request)
    page = _page(request, filters)
    rows = _rows(user, page)
    shown = chosen or (rows[0].pk if rows else "")
    held = access.actions(user).filter(state=State.READY, waiting_for=Wait.HOLD)
    held_rows = list(lists.light(filters.narrow(held)).order_by("not_before")[:MOST_HELD])

    def context() -> dict[str, Any]:
        listed = {"page": page, "rows": rows, "held": held_rows, "filters": filters, "query": _query(request)}
        listed |= {"is_chosen": bool(chosen), "count": filters.narrow(waiting(user)).count()}
        if _is_run(shown):
            return listed | deciding.form_context(request, refused, "") | {"card_id": shown}
        edit_url = {"edit_url": address(request, shown, "inbox-edit")} if shown else {}
        return listed | edit_url | (deciding.context(request, shown, refused) if shown else {})

    listing = [(row.pk, row.first.digest, row.size, row.is_approved_by_me) for row in rows]
    return live.page(
        request,
        "inbox/inbox.html",
        context,
        watching=(listing, page.paginator.count, held_rows, _progress(user, shown)),
        url=address(request, shown),  # naming what is open, so that an arrival never takes its place
        status=refused.status if refused else 200,
    )


def after(request: HttpRequest, decided: str) -> str:
    """Where to go once this is decided: to the rest of its card, to the row below it, or else the nearest above."""
    user, page = visitor(request), _page(request, lists.Filters(request))
    rows = _rows(user, [*page, *(page.paginator.page(page.next_page_number())[:1] if page.has_next() else ())])
    run_id = access.actions(user).filter(pk=decided).values_list("run", flat=True).first()
    at = next((index for index, row in enumerate(rows) if row.pk in (decided, run_id)), 0)
    nearest = (row.pk for row in [*rows[at:], *reversed(rows[:at])] if not row.is_approved_by_me)
    return address(request, next((pk for pk in nearest if pk != decided), ""))


def address(request: HttpRequest, shown: str, url_name: str = "inbox") -> str:
    return reverse("inbox-run" if _is_run(shown) else url_name, args=[shown] if shown else []) + _query(request)


def _is_run(shown: str) -> bool:
    return shown.startswith("run_")


def _progress(user: User, shown: str) -> object:
    if _is_run(shown):
        return list(access.actions(user).filter(run=shown).order_by("pk").values_list("state", "waiting_for", "digest"))
    return details.progress(user, shown) if shown else None


def _query(request: HttpRequest) -> str:
    return f"?{request.GET.urlencode()}" if request.GET else ""


def _page(request: HttpRequest, filters: lists.Filters) -> Page[Any]:
    user = visitor(request)
    mine = Decision.objects.filter(
        action=OuterRef("pk"), digest=OuterRef("digest"), reviewer=user, verdict=Verdict.APPROVE
    )
    cards = filters.narrow(waiting(user)).values(card=Coalesce("run", "pk", output_field=TextField()))
    cards = cards.annotate(
        first=Min("pk"), size=Count("pk"), deadline=Min("expires_at"), mine=Count("pk", filter=Exists(mine))
    )
    soonest_first = cards.order_by(F("deadline").asc(nulls_last=True), "first")
    return Paginator(soonest_first, lists.PAGE_SIZE).get_page(request.GET.get("page"))


def _rows(user: User, cards: Page[Any] | list[Any]) -> list[Row]:
    firsts = lists.light(access.actions(user)).select_related("run").in_bulk([card["first"] for card in cards])
    return [Row(firsts[card["first"]], card["size"], card["deadline"], card["mine"] == card["size"]) for card in cards]
