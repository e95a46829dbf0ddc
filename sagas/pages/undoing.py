"""Undo: the preview, and the button that does exactly what it shows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from approvals import access
from approvals.masking import masked
from approvals.models import Run
from approvals.pages import deciding, details
from core.accounts.roles import visitor
from core.errors import Conflict, Invalid, Refusal
from sagas import undo
from sagas.pages import headings
from sagas.undo import Planned, Preview

NEW_KEY = "A-NEW-KEY"  # a compensation gets its key only when it is made


@dataclass(frozen=True)
class Shown:
    preview: Preview

    @property
    def calls(self) -> list[tuple[Planned, str]]:
        """Each with its request, as it will be sent."""
        planned = self.preview.calls
        prefetch_related_objects([one.call for one in planned], "service")
        for one in planned:
            one.call.key = NEW_KEY
        return [(one, details.request_of(masked(one.call))) for one in planned]


def run(request: HttpRequest, run_id: str) -> HttpResponse:
    heading = headings.of(visitor(request), run_id)
    if heading.run.undoes_id:
        return redirect("action-undo", heading.run.undoes_id)

    def context() -> dict[str, Any]:
        return {
            "title": heading.title,
            "back": reverse("run", args=[run_id]),
            "obstacle": undo.obstacle_to_run(heading.run),
            "shown": Shown(undo.preview_run(heading.run)),
            "is_whole_run": True,
        }

    return _respond(request, run_id, undo.undo_run, context)


def action(request: HttpRequest, action_id: str) -> HttpResponse:
    def context() -> dict[str, Any]:
        step = details.of(visitor(request), action_id).action
        return {
            "title": step.summary,
            "back": reverse("action", args=[action_id]),
            "obstacle": undo.obstacle_to_action(step),
            "shown": Shown(undo.preview_action(step)),
            "run_id": step.run_id,
        }

    return _respond(request, action_id, undo.undo_action, context)


def _respond(
    request: HttpRequest, subject: str, confirm: Callable[..., Run], context: Callable[[], dict[str, Any]]
) -> HttpResponse:
    refused: Refusal | None = None
    if request.method == "POST":
        user = access.reviewer(visitor(request))
        try:
            begun = confirm(subject, digest=request.POST.get("digest", ""), note=deciding.note_in(request), by=user)
        except (Conflict, Invalid) as refusal:
            refused = refusal
        else:
            messages.success(request, "The Undo has begun. This page follows it.")
            return redirect("run", begun.pk)
    given = {"refused": refused, "note": request.POST.get("note", "")}
    return render(request, "runs/undo.html", context() | given, status=refused.status if refused else 200)
