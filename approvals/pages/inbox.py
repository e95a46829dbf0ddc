"""The requests that wait for a reviewer, beside the one that is open."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals import access
from approvals.pages import attention, deciding, details, lists, live
from approvals.pages.queue import VIEWS, Queue
from approvals.states import State, Wait
from core.accounts.models import User
from core.errors import Refusal

MOST_HELD = 10


def inbox(request: HttpRequest, action_id: str = "") -> HttpResponse:
    refused = None
    if request.method == "POST":
        onward = after(request, action_id)
        if not (refused := deciding.submit(request, action_id)):
            return redirect(onward)
    return show(request, action_id, refused)


def show(request: HttpRequest, chosen: str, refused: Refusal | None) -> HttpResponse:
    """`chosen` is the id of an action or of a run."""
    queue = Queue(request)
    user, rows = queue.user, queue.rows
    shown = chosen or (rows[0].pk if rows else "")
    held = access.actions(user).filter(queue.wanted, state=State.READY, waiting_for=Wait.HOLD)
    held_rows = list(lists.light(held).order_by("not_before")[:MOST_HELD])
    attending = attention.of(user, shown, queue.awaited) if shown else None

    def context() -> dict[str, Any]:
        listed = {"queue": queue, "rows": rows, "held": held_rows, "filters": queue.filters, "views": VIEWS}
        listed |= {"is_chosen": bool(chosen), "query": _query(request), "attention": attending}
        if _is_run(shown):
            return listed | deciding.form_context(request, refused, "") | {"card_id": shown}
        edit_url = {"edit_url": address(request, shown, "inbox-edit")} if shown else {}
        return listed | edit_url | (deciding.context(request, shown, refused) if shown else {})

    return live.page(
        request,
        "inbox/inbox.html",
        context,
        watching=([row.looks for row in rows], queue.count, held_rows, attending, _progress(user, shown)),
        url=address(request, shown),  # naming what is open, so that an arrival never takes its place
        status=refused.status if refused else 200,
    )


def after(request: HttpRequest, decided: str) -> str:
    """Where to go once this is decided: to the rest of its card, to the row below it, or else the nearest above."""
    queue = Queue(request)
    rows = queue.rows_and_next
    run_id = access.actions(queue.user).filter(pk=decided).values_list("run", flat=True).first()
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
