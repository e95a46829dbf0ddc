import secrets
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.runs import Run
from approvals.models.standing import Standing
from approvals.states import NEW, UNSETTLED, WITHOUT_EFFECT, Dispute, Effect, State, Wait, Waiver
from catalog.expressions import Scope
from catalog.models import Service, Version, spec_of
from catalog.spec.services import Kind
from catalog.spec.tools import ToolSpec
from core.accounts.models import Agent, User
from core.due import Due
from core.fields import Code, ExactJSON, new_id
from core.quick import QuickModel


def new_key() -> str:
    return secrets.token_hex(16)


class Action(QuickModel, Due):
    """One proposed call of a tool. Only `approvals.moves` writes its state."""

    # What the agent asked for.
    id = Code(primary_key=True, default=partial(new_id, "act"))
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="actions", db_index=False)
    idempotency_key = models.TextField(null=True)  # none for the steps of a plan, or for compensations
    request_hash = Code(blank=True)
    tool = models.TextField()
    arguments = ExactJSON()
    proposed_arguments = ExactJSON(null=True)  # set once a person has edited them
    masked_arguments = ExactJSON(null=True)  # if they hold secrets: what a search reads in their place
    handed_secrets = ExactJSON(null=True)  # from earlier steps' results, which its adapter put in its arguments
    reason = models.TextField(blank=True)
    on_behalf_of = models.TextField(blank=True)
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="actions", db_index=False)
    position = models.PositiveIntegerField(null=True)
    former_position = models.PositiveIntegerField(null=True)  # which a person's retry has taken
    step_name = models.TextField(blank=True)  # in a plan
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    trace = Code(blank=True)  # a W3C traceparent
    follows_restore = models.BooleanField(default=False)  # so it may have been done in the time that was lost

    # What the catalog said, and so what people are shown.
    version = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+", db_index=False)
    # If it pins an earlier major: the current version, whose rules it is held to as well.
    held_to = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+", db_index=False)
    service = models.ForeignKey(Service, models.PROTECT, null=True, related_name="+", db_index=False)
    destination = models.TextField(blank=True)
    pins = ExactJSON(default=dict)  # the tools that it names: {name: {version, service, destination}}
    key = Code(default=new_key)
    before = ExactJSON(null=True)  # {value} or {problem}, once read
    summary = models.TextField(blank=True)
    requirements = ExactJSON(default=list)  # who must approve: [{why, reviewers, quorum}]
    round = models.PositiveIntegerField(default=1)  # asking again starts a new one, with a new digest
    digest = Code(blank=True)
    twin_key = Code(null=True)  # cleared once nothing can be this action's twin

    # Where it stands.
    state = models.CharField(max_length=10, choices=State, default=NEW)
    effect = models.CharField(max_length=12, choices=Effect, default=Effect.NONE)
    waiting_for = models.CharField(max_length=12, choices=Wait, blank=True)
    lane = models.BigIntegerField(default=0)  # the service that it will call when due, if any
    calling = models.BigIntegerField(null=True)  # the service that it is calling now
    not_before = models.DateTimeField(null=True)
    checks_passed = models.PositiveIntegerField(default=0)  # of the reads that precede sending
    checked_at = models.DateTimeField(null=True)  # the last of them
    attempt_count = models.PositiveIntegerField(default=0)
    lookup_count = models.PositiveIntegerField(default=0)  # in a row, for the backoff
    sent_at = models.DateTimeField(null=True)  # the first attempt
    in_doubt = models.BooleanField(default=False)  # sticky: only evidence or a person clears it
    is_withdrawn = models.BooleanField(default=False)  # never send it again

    # How it ended.
    result = ExactJSON(null=True)
    content = ExactJSON(null=True)  # an MCP tool's content blocks, only beside a result that the agent may see
    error = ExactJSON(null=True)  # {code, message, ...}
    settled_at = models.DateTimeField(null=True)
    compensation = ExactJSON(null=True)  # {arguments} or {problem}, fixed when it succeeds
    waiver = models.CharField(max_length=10, choices=Waiver, blank=True)
    dispute = models.CharField(max_length=10, choices=Dispute, blank=True)
    purged_at = models.DateTimeField(null=True)  # when retention removed its arguments and result

    # If it is itself a compensation.
    compensates = models.ForeignKey("self", models.PROTECT, null=True, related_name="compensations", db_index=False)
    overwrites = models.BooleanField(default=False)  # a person wants the old value back although it has changed since
    is_unclaimed = models.BooleanField(default=False)  # the agent didn't take it up, so a person carries it out

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["idempotency_key", "agent"], name="one_action_for_a_key"),
            models.UniqueConstraint(
                fields=["run", "position"], condition=Q(run__isnull=False), name="one_action_in_a_position"
            ),
            models.UniqueConstraint(
                fields=["compensates"],
                condition=Q(compensates__isnull=False, settled_at=None),
                name="one_compensation_at_a_time",
            ),
            models.CheckConstraint(
                condition=~Q(state__in=WITHOUT_EFFECT) | Q(effect=Effect.NONE, in_doubt=False),
                name="failed_means_no_effect",
            ),
            models.CheckConstraint(
                condition=~Q(state__in=UNSETTLED) | Q(due_at__isnull=False) | Q(waiting_for=Wait.PERSON),
                name="unsettled_is_due_or_with_a_person",
            ),
        ]
        indexes = [
            models.Index(fields=["lane", "due_at"], condition=Q(due_at__isnull=False), name="action_due"),
            models.Index(fields=["calling"], condition=Q(calling__isnull=False), name="action_in_flight"),
            models.Index(fields=["twin_key"], condition=Q(twin_key__isnull=False), name="action_twins"),
            models.Index(fields=["compensates"], condition=Q(compensates__isnull=False), name="action_compensations"),
            models.Index(fields=["agent", "id"], name="action_by_agent"),
            models.Index(fields=["agent", "state"], condition=Q(state=State.PENDING), name="action_pending"),
            models.Index(fields=["state", "id"], name="action_by_state"),
            models.Index(fields=["tool", "id"], name="action_by_tool"),
            # It holds all that the inbox needs to count and order its cards, so no row is read for that.
            models.Index(
                fields=["state", "waiting_for", "run", "expires_at", "id"],
                condition=Q(waiting_for=Wait.REVIEWER),
                name="action_in_inbox",
            ),
        ]

    @property
    def step(self) -> str:
        return self.waiting_for

    @property
    def spec(self) -> ToolSpec:
        """The tool as it was when the action was proposed. An action denied for want of a tool has none."""
        assert self.version_id is not None
        return spec_of(self.version_id)

    @property
    def pinned_tool(self) -> str:
        """How to ask for the same major version again."""
        return f"{self.tool}@{self.spec.version}" if self.version_id else self.tool

    @property
    def kind(self) -> Kind:
        return Kind.MANUAL if self.is_unclaimed else Kind(self.destination.partition(" ")[0])

    @property
    def address(self) -> str:
        return self.destination.partition(" ")[2].partition(" account:")[0]

    @property
    def is_settled(self) -> bool:
        return self.state not in UNSETTLED

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def waits_until(self) -> datetime:
        """When to look again at an action that others have to move. A compensation never expires."""
        return self.expires_at or timezone.now() + timedelta(days=1)

    @property
    def returnable_until(self) -> datetime | None:
        """Its point of no return, if that is a matter of time."""
        limit = self.spec.point_of_no_return
        return self.sent_at + limit.after if limit and limit.after and self.sent_at else None

    @property
    def is_withheld(self) -> bool:
        """Whether its result broke the contract, and so is kept from the agent and from later steps."""
        return self.state == State.SUCCEEDED and self.error is not None and self.error["code"] == "broken_result"

    def scope(self, **more: Any) -> Scope:
        """What the catalog's expressions see. A `before` that couldn't be read is missing, so using it is an error."""
        about = {
            "id": self.pk,
            "key": self.key,
            "sent_at": (self.sent_at or timezone.now()).isoformat(),
            "on_behalf_of": self.on_behalf_of,
        }
        known = {"before": self.before["value"]} if self.before and "value" in self.before else {}
        return Scope(**{"args": self.arguments, "action": about, "result": self.result, **known, **more})


class Verdict(models.TextChoices):
    APPROVE = "approve"
    REJECT = "reject"


class Decision(QuickModel):
    """A person's vote on one digest of an action."""

    action = models.ForeignKey(Action, models.PROTECT, related_name="decisions", db_index=False)
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="decisions", db_index=False)
    digest = Code()
    verdict = models.CharField(max_length=10, choices=Verdict)
    note = models.TextField(blank=True)
    is_inherited = models.BooleanField(default=False)  # from the action that this one compensates, or from its Undo
    standing = models.ForeignKey(Standing, models.PROTECT, null=True, related_name="decisions", db_index=False)
    amount = models.BigIntegerField(default=0)  # what it took of that standing approval's cap, in millionths
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["action", "digest", "reviewer", "verdict"],
                condition=Q(standing=None),
                name="one_vote_for_a_person",
            )
        ]
        indexes = [
            models.Index(fields=["action"], name="decision_by_action"),
            models.Index(fields=["reviewer", "action"], name="decision_by_reviewer"),
            models.Index(fields=["standing"], condition=Q(standing__isnull=False), name="decision_by_standing"),
        ]
