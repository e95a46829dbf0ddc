"""Edit, then approve: a form from the tool's input schema, then the changes, then the decision."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from approvals import access
from approvals.decisions import edits, verdicts, votes
from approvals.intake import binding
from approvals.models import Verdict
from approvals.pages import changes, deciding, details, inbox
from approvals.pages.details import Detail
from catalog.forms.values import SchemaForm
from core.accounts.roles import visitor
from core.errors import Conflict, Invalid, Refusal, granted


def edit(request: HttpRequest, action_id: str, from_inbox: bool = False) -> HttpResponse:
    user = visitor(request)
    detail = details.of(user, action_id)
    action = detail.unmasked
    access.approver(user, action)
    back = inbox.address(request, action_id) if from_inbox else reverse("action", args=[action_id])
    is_post = request.method == "POST"
    if not detail.is_open:
        gone = Conflict(f"Your edit wasn't made: this is no longer waiting for a decision. It is {action.state}.")
        return _refused(request, action_id, gone) if is_post else redirect(back)
    if is_post and request.POST.get("digest") != action.digest:
        return _refused(request, action_id, Conflict("Your edit wasn't made: this has changed since you saw it."))

    schema, secrets = action.spec.input_schema, detail.masking.inherited
    form = SchemaForm(schema, action.arguments, name="arguments", data=request.POST or None, secrets=secrets)
    review = _review(detail, form) if form.is_valid() and "revise" not in request.POST else None
    # The button carries the fingerprint of the changes that it was shown with.
    if review and request.POST.get("confirm") == review["fingerprint"]:
        onward = inbox.after(request, action_id) if from_inbox else back
        try:
            vote = verdicts.Vote(
                action_id, Verdict.APPROVE, action.digest, deciding.note_in(request), False, form.value
            )
            decided = granted(verdicts.decide([(user, vote)])[0])
        except Refusal as refusal:
            return _refused(request, action_id, refusal)
        deciding.announce(request, decided)
        return redirect(back if Detail(decided, user).is_open else onward)
    context = deciding.context(request, action_id, None) | {"form": form, "review": review, "back": back}
    return render(request, "actions/edit.html", context, status=422 if form.errors else 200)


def _review(detail: Detail, form: SchemaForm) -> dict[str, Any] | None:
    action = detail.unmasked
    if not isinstance(form.value, dict):
        form.add_error(None, "The arguments must be a JSON object, such as {}.")
        return None
    if not (form.retyped or edits.is_edit(action, form.value)):
        form.add_error(None, "Nothing has changed. To approve it as it is, go back.")
        return None
    try:
        edited, ruling = edits.preview(action, form.value)
    except Invalid as refusal:
        for problem in refusal.details.get("problems", [{"field": "", "message": refusal.message}]):
            form.blame(problem["field"], problem["message"])
        return None
    edited.requirements = votes.combined(action.requirements, ruling.requirements)
    afterwards = Detail(edited, detail.user)
    afterwards.approvers = []  # an edit voids every vote
    return {
        "detail": afterwards,
        "summary": ruling.summary,
        "changes": changes.between(action.arguments, form.value, detail.masking.arguments, form.retyped),
        "fingerprint": binding.digest(action, arguments=[form.value, form.retyped]),  # keyed, since it covers secrets
        "added": [needed for needed in ruling.requirements if needed not in action.requirements],
    }


def _refused(request: HttpRequest, action_id: str, refusal: Refusal) -> HttpResponse:
    context = deciding.context(request, action_id, refusal) | {
        "edit_url": request.get_full_path(),
        "page_url": reverse("action", args=[action_id]),
    }
    return render(request, "actions/action.html", context, status=refusal.status)
