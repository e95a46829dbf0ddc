"""All that the includes in templates/actions/parts/ show about one action. Each part is read when first shown."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote

from django.db.models import Count, OuterRef, Subquery
from django.urls import reverse
from django.utils import timezone

from approvals import access
from approvals.artifacts import showing
from approvals.decisions import votes
from approvals.execution import compensating
from approvals.intake import twins
from approvals.masking import Masking
from approvals.models import Action, Lane, Task
from approvals.pages import changes, lists, timeline
from approvals.states import WITHOUT_EFFECT, Effect, State, Wait
from catalog.connectors import requests
from catalog.masking import MASK
from catalog.models import spec_of
from catalog.spec.tools import ToolSpec, Undo
from core.accounts.models import User
from core.audit.models import Event
from core.errors import Forbidden, Invalid

MOST_TWINS, MOST_OF_RUN = 5, 12

PARTS: dict[str, tuple[str, Callable[["Detail"], Any]]] = {
    "arguments": ("The arguments", lambda detail: detail.action.arguments),
    "proposed": ("The arguments as first proposed", lambda detail: detail.action.proposed_arguments),
    "before": ("What Lastcall read beforehand", lambda detail: detail.action.before),
    "request": ("The request, line by line", lambda detail: detail.request.split("\n")),
    "reason": ("The agent's reason", lambda detail: detail.action.reason),
    "result": ("The result", lambda detail: detail.action.result),
}


def of(user: User, action_id: str) -> "Detail":
    found = access.actions(user).select_related("agent", "run", "service", "version").filter(pk=action_id).first()
    return Detail(access.seen_by(user, found), user)


def progress(user: User, action_id: str) -> Any:
    """One small row that changes whenever the action does."""
    events = Event.objects.filter(subject=OuterRef("pk")).values("subject").annotate(count=Count("pk")).values("count")
    row = access.actions(user).filter(pk=action_id).annotate(events=Subquery(events))
    return row.values("state", "waiting_for", "digest", "due_at", "events").first()


def request_of(action: Action) -> str:
    assert action.service is not None
    try:
        call = requests.build(action.spec, action.arguments, action.scope(), action.key)
        if action.destination == action.service.destination:  # or the tenant is no longer the one that it was for
            call = requests.with_tenant(call, action.spec, action.service.spec)
    except Invalid:
        return ""
    return requests.shown(call, action.spec, action.service.spec, action.address).replace(quote(MASK), MASK)


@dataclass(frozen=True)
class Some:
    actions: list[Action]
    more: int  # how many are left out


@dataclass
class Detail:
    action: Action
    user: User

    def __post_init__(self) -> None:
        self.unmasked, self.masking = self.action, Masking(self.action)
        self.action = self.masking.action()

    @property
    def tool(self) -> ToolSpec | None:
        return self.action.spec if self.action.version_id else None

    @cached_property
    def whole(self) -> dict[str, str]:
        return {part: reverse("action-whole", args=[self.action.pk, part]) for part in PARTS}

    @cached_property
    def files(self) -> list[showing.Shown]:
        return showing.of(self.action)

    # Deciding

    @property
    def is_open(self) -> bool:
        return self.action.state == State.PENDING and self.action.waiting_for == Wait.REVIEWER

    @property
    def is_irreversible(self) -> bool:
        return self.tool is not None and self.tool.undo == Undo.IRREVERSIBLE

    @cached_property
    def why_not_approver(self) -> str:
        try:
            access.approver(self.user, self.action)
        except Forbidden as refusal:
            return refusal.message
        return ""

    @cached_property
    def approvers(self) -> list[User]:
        return sorted(votes.approvers([self.action])[self.action.pk], key=lambda user: user.name)

    @property
    def requirements(self) -> list[dict[str, Any]]:
        unmet = votes.unmet(self.action.requirements, self.approvers)
        return [needed | {"is_met": needed not in unmet} for needed in self.action.requirements]

    @property
    def needs_others(self) -> bool:
        """Whether it would still be waiting after this person's approval."""
        return bool(votes.unmet(self.action.requirements, {*self.approvers, self.user}))

    # What it does

    @property
    def may_have_effect(self) -> bool:
        return self.action.state not in WITHOUT_EFFECT

    @property
    def compensation(self) -> ToolSpec | None:
        named = self.tool and self.tool.compensation
        return spec_of(self.action.pins[named.tool]["version"]) if named else None

    @property
    def is_undoable(self) -> bool:
        """Whether to offer Undo. Its preview has the last word."""
        action = self.action
        is_whole = action.state == State.SUCCEEDED and action.effect == Effect.APPLIED
        return (
            is_whole
            and bool(self.compensation)
            and not (action.compensates_id or action.purged_at or self.why_too_late)
        )

    @property
    def why_too_late(self) -> str:
        return compensating.why_too_late(self.action) if self.action.effect == Effect.APPLIED else ""

    @cached_property
    def compensations(self) -> list[Action]:
        return list(lists.light(self.action.compensations.order_by("pk"))) if self.action.sent_at else []

    @cached_property
    def edits(self) -> changes.Changes | None:
        proposed = self.unmasked.proposed_arguments
        return None if proposed is None else changes.between(proposed, self.unmasked.arguments, self.masking.arguments)

    @cached_property
    def request(self) -> str:
        is_sendable = self.tool and self.action.state != State.DENIED and not self.action.purged_at
        return request_of(self.action) if is_sendable else ""

    # Where it stands

    @cached_property
    def paused_until(self) -> datetime | None:
        paused = Lane.objects.filter(pk=self.action.lane, paused_until__gt=timezone.now())
        return paused.values_list("paused_until", flat=True).first() if self.action.lane else None

    @cached_property
    def tasks(self) -> list[Task]:
        return list(access.tasks(self.user).filter(action=self.action).select_related("owner").order_by("pk"))

    @property
    def open_tasks(self) -> list[Task]:
        return [task for task in self.tasks if task.closed_at is None]

    @cached_property
    def twins(self) -> Some:
        found = twins.of(self.action)
        rows = list(lists.light(found)[:MOST_TWINS])
        return Some(rows, found.count() - MOST_TWINS if len(rows) == MOST_TWINS else 0)

    @cached_property
    def run(self) -> Some | None:
        """The run up to this action and a little beyond, oldest first."""
        if not self.action.run_id:
            return None
        all_of_it = access.actions(self.user).filter(run=self.action.run_id)
        later = list(lists.light(all_of_it).filter(pk__gt=self.action.pk).order_by("pk")[: MOST_OF_RUN // 3])
        earlier = lists.light(all_of_it).filter(pk__lte=self.action.pk).order_by("-pk")[: MOST_OF_RUN - len(later)]
        rows = [*reversed(list(earlier)), *later]
        return Some(rows, all_of_it.count() - len(rows))

    @cached_property
    def timeline(self) -> list[timeline.Moment]:
        return timeline.of(self.action, self.tasks, self.masking)
