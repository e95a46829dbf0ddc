"""A run's requests in the inbox, on one card, to be decided together."""

from dataclasses import dataclass
from functools import cached_property

from django.contrib import messages
from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals import access
from approvals.decisions import votes
from approvals.intake.checks import may_be_a_repeat
from approvals.models import Verdict
from approvals.pages import deciding, inbox
from approvals.pages.details import Detail
from approvals.states import Wait
from core.accounts.models import User
from core.accounts.roles import visitor
from core.errors import Invalid, Refusal
from core.wording import counted
from sagas import decisions, overview
from sagas.pages import headings
from sagas.pages.headings import Heading
from sagas.pages.picture import Picture
from sagas.plans import MAX_STEPS


@dataclass(frozen=True)
class Card:
    heading: Heading
    user: User

    @cached_property
    def picture(self) -> Picture:
        return Picture(overview.of(self.heading.run))

    @cached_property
    def requests(self) -> list[Detail]:
        actions = self.picture.seen.undecided[:MAX_STEPS]
        prefetch_related_objects(actions, "agent", "service", "version")
        approvers, found = votes.approvers(actions), [Detail(action, self.user) for action in actions]
        for detail in found:
            detail.approvers = sorted(approvers[detail.action.pk], key=lambda user: user.name)
        return found

    @property
    def unshown(self) -> int:
        return len(self.picture.seen.undecided) - len(self.requests)

    @property
    def still_reading(self) -> int:
        return sum(action.waiting_for == Wait.BEFORE for action in self.picture.seen.actions)

    @cached_property
    def irreversible(self) -> list[Detail]:
        return [detail for detail in self.requests if detail.is_irreversible]

    @cached_property
    def repeats(self) -> list[Detail]:
        return [detail for detail in self.requests if may_be_a_repeat(detail.action.requirements)]

    @property
    def reasons(self) -> list[Detail]:
        """One request for each reason that the agent gave: a plan's steps usually share theirs."""
        return list({detail.action.reason: detail for detail in self.requests if detail.action.reason}.values())

    @property
    def why_not_approver(self) -> str:
        return next(filter(None, (detail.why_not_approver for detail in self.requests)), "")

    @property
    def is_approved_by_me(self) -> bool:
        return all(self.user in detail.approvers for detail in self.requests)

    @property
    def needs_others(self) -> bool:
        return any(detail.needs_others for detail in self.requests)


def of(user: User, run_id: str) -> Card:
    return Card(headings.of(user, run_id), user)


def card(request: HttpRequest, run_id: str) -> HttpResponse:
    user, refused = visitor(request), None
    access.run(user, run_id)
    if request.method == "POST":
        access.reviewer(user)
        onward = inbox.after(request, run_id)
        try:
            _decide(request, of(user, run_id))
        except Refusal as refusal:
            refused = refusal
        else:
            return redirect(onward)
    return inbox.show(request, run_id, refused)


def _decide(request: HttpRequest, shown: Card) -> None:
    run, digest = shown.heading.run, request.POST.get("digest", "")
    verdict, note, may_resubmit = deciding.verdict_in(request, is_irreversible=bool(shown.irreversible))
    if shown.unshown:
        raise Invalid(f"At most {MAX_STEPS} requests can be decided together.")
    decisions.decide(run.pk, verdict, digest=digest, note=note, may_resubmit=may_resubmit, by=shown.user)
    done = "Rejected" if verdict == Verdict.REJECT else "Approved"
    rest = ". Others have yet to" if verdict == Verdict.APPROVE and shown.needs_others else ""
    text = f"{done} {counted(len(shown.requests), 'request')} together{rest}."
    messages.success(request, text, extra_tags=reverse("run", args=[run.pk]))
