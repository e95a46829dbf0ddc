"""The form under an action: approving, rejecting and calling back. The inbox and the action's page share it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.urls import reverse

from approvals import access
from approvals.decisions import verdicts, withdrawals
from approvals.models import Action, Verdict
from approvals.pages import details
from approvals.states import State, Wait
from core.accounts.roles import visitor
from core.errors import Invalid, Refusal, granted
from core.wording import shortened

SEEN = "Lastcall-Seen"
LONGEST_NOTE = 2000
DONE: dict[str, str] = {
    State.PENDING: "Recorded, and still waiting for approval",
    State.REJECTED: "Rejected",
    State.CANCELLED: "Called back",
    State.UNKNOWN: "Stopped, but an earlier attempt may have taken effect",
}


def submit(request: HttpRequest, action_id: str) -> Refusal | None:
    """Do what the form asks. A refusal is returned, to be shown with the action as it now is."""
    access.reviewer(visitor(request))
    try:
        announce(request, _do(request, action_id))
    except Refusal as refusal:
        return refusal
    return None


def _do(request: HttpRequest, action_id: str) -> Action:
    user, choice = visitor(request), request.POST.get("do")
    if choice == "call_back":
        return granted(withdrawals.cancel([(user, action_id)])[0])
    verdict, note, may_resubmit = verdict_in(request, is_irreversible=details.of(user, action_id).is_irreversible)
    vote = verdicts.Vote(action_id, verdict, request.POST.get("digest", ""), note, may_resubmit)
    return granted(verdicts.decide([(user, vote)])[0])


def verdict_in(request: HttpRequest, *, is_irreversible: bool) -> tuple[Verdict, str, bool]:
    """The verdict, its note, and whether the agent may fix the request and ask again."""
    choice = request.POST.get("do")
    if choice not in ("approve", "confirm", "reject", "send_back"):
        raise Invalid("Choose whether to approve or reject.")
    note = note_in(request)
    if choice == "approve" and is_irreversible:
        raise Invalid("This cannot be undone, so approving it takes a second step.")
    if choice == "send_back" and not note:
        raise Invalid("Say in the note what the agent should fix.")
    return Verdict.APPROVE if choice in ("approve", "confirm") else Verdict.REJECT, note, choice == "send_back"


def note_in(request: HttpRequest) -> str:
    try:
        field = forms.CharField(required=False, max_length=LONGEST_NOTE)
        return str(field.clean(request.POST.get("note", "").replace("\r\n", "\n")))
    except forms.ValidationError as error:
        raise Invalid(f"The note can't be kept. {error.messages[0]}", field="note") from None


def announce(request: HttpRequest, action: Action) -> None:
    done = "Approved, and on hold" if action.waiting_for == Wait.HOLD else DONE.get(action.state, "Approved")
    text = f"{done}: {shortened(action.summary, 120)}"
    messages.success(request, text, extra_tags=reverse("action", args=[action.pk]))


def context(request: HttpRequest, action_id: str, refused: Refusal | None) -> dict[str, Any]:
    detail = details.of(visitor(request), action_id)
    return form_context(request, refused, detail.action.digest) | {"detail": detail}


def form_context(request: HttpRequest, refused: Refusal | None, digest: str) -> dict[str, Any]:
    return {
        "refused": refused,
        "note": request.POST.get("note", ""),
        # A live update keeps the digest that the person opened, so a change under their eyes can't be approved unread.
        "seen_digest": (request.headers.get(SEEN, "").isalnum() and request.headers[SEEN]) or digest,
    }
