"""Deciding several requests at once. Each is named by its id and the digest that the reviewer was shown."""

import re
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from approvals import access
from approvals.decisions import claims, verdicts, votes
from approvals.intake.checks import may_be_a_repeat
from approvals.models import Action, Verdict
from approvals.pages import deciding, inbox
from approvals.pages.details import Detail
from approvals.pages.queue import MOST_TOGETHER
from approvals.states import State
from core.accounts.models import User
from core.accounts.roles import visitor
from core.errors import Invalid, NotFound, Refusal
from core.wording import counted

PICK = re.compile(r"(act_[0-9a-f]{26}):([0-9a-f]{64})")


@dataclass(frozen=True)
class LeftOut:
    action: Action
    why: str


def bulk(request: HttpRequest) -> HttpResponse:
    user = access.reviewer(visitor(request))
    if request.method != "POST":
        return redirect(inbox.address(request, ""))
    picks = _picks(request)
    found = access.actions(user).select_related("agent", "run", "service", "version").in_bulk(picks)
    if len(found) < len(picks):
        raise NotFound("One of these actions doesn't exist, so nothing was decided.")
    actions = [found[pk] for pk in picks]
    if request.POST.get("do") == "review":
        return _review(request, user, actions, picks)
    is_irreversible = any(Detail(action, user).is_irreversible for action in actions)
    verdict, note, may_resubmit = deciding.verdict_in(request, is_irreversible=is_irreversible)
    answers = verdicts.decide([(user, verdicts.Vote(pk, verdict, picks[pk], note, may_resubmit)) for pk in picks])
    pairs = zip(actions, answers, strict=True)
    left_out = [LeftOut(action, answer.message) for action, answer in pairs if isinstance(answer, Refusal)]
    done = _done(verdict, [answer for answer in answers if isinstance(answer, Action)])
    if left_out:
        context = {"done": done, "left_out": left_out, "back": inbox.address(request, "")}
        return render(request, "inbox/bulk.html", context, status=409)
    messages.success(request, done)
    return redirect(inbox.address(request, ""))


def _picks(request: HttpRequest) -> dict[str, str]:
    given = [PICK.fullmatch(one) for one in dict.fromkeys(" ".join(request.POST.getlist("pick")).split())]
    if not all(given):
        raise Invalid("This selection can't be read. Select the requests again.")
    picks = {match[1]: match[2] for match in given if match}
    if not 0 < len(picks) <= MOST_TOGETHER:
        raise Invalid(f"Select from 1 to {MOST_TOGETHER} requests. You selected {len(picks)}.")
    return picks


def _review(request: HttpRequest, user: User, actions: list[Action], picks: dict[str, str]) -> HttpResponse:
    """A row shows only a headline, so all that would be approved is laid out first."""
    approvers, held = votes.approvers(actions), claims.on(picks.keys())
    shown, left_out = [], []
    for action in actions:
        detail = Detail(action, user)
        detail.approvers = sorted(approvers[action.pk], key=lambda person: person.name)
        if why := _why_left_out(detail, picks[action.pk]):
            left_out.append(LeftOut(action, why))
        else:
            shown.append(detail)
    context = {
        "requests": [(one, held.get(one.action.pk), may_be_a_repeat(one.action.requirements)) for one in shown],
        "irreversible": [detail for detail in shown if detail.is_irreversible],
        "left_out": left_out,
        "note": request.POST.get("note", ""),
        "back": inbox.address(request, ""),
    }
    return render(request, "inbox/bulk.html", context)


def _why_left_out(detail: Detail, digest: str) -> str:
    if not detail.is_open:
        return f"This is no longer waiting for a decision: it is {detail.action.state}."
    if detail.action.digest != digest:
        return "This has changed since you selected it. Look at it again."
    return detail.why_not_approver


def _done(verdict: Verdict, decided: list[Action]) -> str:
    if not decided:
        return "Nothing was decided."
    done = f"{'Approved' if verdict == Verdict.APPROVE else 'Rejected'} {counted(len(decided), 'request')}."
    still_waiting = sum(action.state == State.PENDING for action in decided)
    return f"{done} Others have yet to approve {still_waiting}." if still_waiting else done
