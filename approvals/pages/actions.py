"""An action's own page, in any state."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from approvals import presence
from approvals.pages import attention, deciding, details, live, values
from approvals.states import UNSETTLED
from core.accounts.roles import visitor
from core.errors import NotFound


def action(request: HttpRequest, action_id: str) -> HttpResponse:
    refused = None
    if request.method == "POST" and not (refused := deciding.submit(request, action_id)):
        return redirect("action", action_id)
    progress = details.progress(visitor(request), action_id)
    attending = attention.of(visitor(request), action_id, presence.awaited()) if progress else None
    more = {"edit_url": reverse("action-edit", args=[action_id]), "attention": attending}
    return live.page(
        request,
        "actions/action.html",
        lambda: deciding.context(request, action_id, refused) | more,
        watching=(progress, attending) if progress and progress["state"] in UNSETTLED else None,
        status=refused.status if refused else 200,
    )


def whole(request: HttpRequest, action_id: str, part: str) -> HttpResponse:
    """All of a value that the action's page had to cut."""
    detail = details.of(visitor(request), action_id)
    if part not in details.PARTS:
        raise NotFound("An action has no such part.")
    title, read = details.PARTS[part]
    return render(
        request, "actions/whole.html", {"detail": detail, "title": title, "text": values.as_json(read(detail))}
    )
