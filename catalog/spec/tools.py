"""A tool: how it is called, and its answers to the five questions."""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, model_validator

from catalog.expressions import Expression
from catalog.spec.channels import ArtifactSpec
from catalog.spec.health import Health, Sampled
from catalog.spec.positions import Position
from catalog.spec.shapes import FieldName, Request
from catalog.spec.values import (
    APPLIED,
    PROBED,
    PROPOSED,
    Cel,
    Count,
    Delay,
    Duration,
    HeaderName,
    JsonSchema,
    Lower,
    Name,
    ProbeRule,
    ProposalRule,
    ReplyRule,
    ResultMap,
    ResultRule,
    Spec,
)


class Undo(StrEnum):
    READ_ONLY = "read_only"
    REVERSIBLE = "reversible"
    COMPENSABLE = "compensable"
    IRREVERSIBLE = "irreversible"


class Repeat(StrEnum):
    SAFE = "safe"
    WITH_KEY = "with_key"
    UNSAFE = "unsafe"


class Risk(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


Encoding = Annotated[Literal["json", "form"], Lower]


class Before(Spec):
    tool: Name
    arguments: Annotated[Expression, Cel(("args", "action"), "map")] | None = None
    watch: Annotated[Expression, Cel(("args", "before"))] | None = None


class Key(Spec):
    header: HeaderName | None = None
    argument: str | None = None
    kept_for: Duration | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if bool(self.header) == bool(self.argument):
            raise ValueError("Say where the key goes: either `header` or `argument`.")
        return self


class PointOfNoReturn(Spec):
    description: str = ""
    after: Duration | None = None
    when: ProbeRule | None = None


class Compensation(Spec):
    tool: Name
    arguments: ResultMap | None = None
    review: StrictBool = False
    unchanged_when: Annotated[Expression, Cel((*APPLIED, "now"), "bool")] | None = None


class Probe(Spec):
    tool: Name
    arguments: ResultMap | None = None
    more_when: ProbeRule | None = None
    next_page: Annotated[Expression, Cel(PROBED, "map")] | None = None

    @model_validator(mode="after")
    def _can_turn_pages(self) -> Self:
        if bool(self.more_when) != bool(self.next_page):
            raise ValueError("To read more than one page, give both `more_when` and `next_page`.")
        return self


class Reconcile(Spec):
    probe: Probe | None = None
    applied_when: ProbeRule | None = None
    absent_when: ProbeRule | None = None
    result: Annotated[Expression, Cel(PROBED)] | None = None
    settles_within: Delay | None = None
    manual_when: ProposalRule | None = None
    instructions: str = ""
    deadline: Duration = timedelta(hours=24)

    @model_validator(mode="after")
    def _rules_have_a_probe(self) -> Self:
        if not self.probe and (self.applied_when or self.absent_when or self.result):
            raise ValueError("`applied_when`, `absent_when` and `result` read a probe, so name one in `probe`.")
        if self.probe and self.probe.next_page and not self.absent_when:
            raise ValueError("A page is turned only when `absent_when` holds for it, so `next_page` needs that rule.")
        return self


class Retry(Spec):
    max_attempts: Count = 5
    first_delay: Duration = timedelta(seconds=1)
    max_delay: Duration = timedelta(minutes=5)


class Outcomes(Spec):
    success_when: ReplyRule | None = None
    pending_when: ReplyRule | None = None
    refused_when: ReplyRule | None = None
    retry_when: ReplyRule | None = None
    pending_for: Duration = timedelta(hours=1)


class ApprovalRule(Spec):
    when: ProposalRule | None = None
    reviewers: Name | None = None
    quorum: Count = 1
    message: str = ""


class Escalation(Spec):
    after: Duration
    to: Name


class Approval(Spec):
    expires_after: Duration = timedelta(hours=24)
    remind_after: Duration | None = None
    escalate: Escalation | None = None
    rules: tuple[ApprovalRule, ...] = ()

    @model_validator(mode="after")
    def _before_expiry(self) -> Self:
        for key, wait in {
            "remind_after": self.remind_after,
            "escalate.after": self.escalate and self.escalate.after,
        }.items():
            if wait and wait >= self.expires_after:
                raise ValueError(f"`{key}` must be shorter than `expires_after`, or the request would expire first.")
        return self


class Precondition(Spec):
    rule: ProposalRule
    message: str = ""


class Postcondition(Spec):
    rule: ResultRule
    message: str = ""


class ToolSpec(Spec):
    name: Name
    service: Name
    version: Count = 1  # the major version, which agents can pin
    meaning: str = ""
    description: str = ""
    risk: Annotated[Risk, Lower] = Risk.MEDIUM
    request: Request | None = None
    remote_name: FieldName | None = None
    encoding: Encoding = "json"
    fixed: dict[str, Any] = Field(default_factory=dict)
    from_service: tuple[FieldName, ...] = ()
    timeout: Duration = timedelta(seconds=30)
    input_schema: JsonSchema | None = None
    output_schema: JsonSchema | None = None
    artifacts: dict[FieldName, ArtifactSpec] = Field(default_factory=dict)
    before: Before | None = None
    summary: Annotated[Expression, Cel(PROPOSED, "string")] | None = None

    undo: Annotated[Undo, Lower] = Undo.IRREVERSIBLE
    repeat: Annotated[Repeat, Lower] = Repeat.UNSAFE
    key: Key | None = None
    point_of_no_return: PointOfNoReturn | None = None
    compensation: Compensation | None = None
    reconcile: Reconcile = Reconcile()

    identity: Annotated[Expression, Cel(("args",))] | None = None
    repeat_window: Delay = timedelta(hours=24)
    hold: Duration | None = None
    retry: Retry = Retry()
    outcomes: Outcomes = Outcomes()
    approval: Approval = Approval()
    preconditions: tuple[Precondition, ...] = ()
    postconditions: tuple[Postcondition, ...] = ()
    sampled: Annotated[tuple[Sampled, ...], Field(max_length=20)] = ()
    health: Health = Health()
    invariants: tuple[Postcondition, ...] = ()

    @property
    def has_secret_files(self) -> bool:
        return any(file.has_secrets for file in self.artifacts.values())

    @property
    def supplied(self) -> list[Position]:
        """Where its service's values go."""
        body = self.request.body if self.request else None
        return [
            (body, name.removeprefix(f"{body}.")) if body and name.startswith(f"{body}.") else (name,)
            for name in self.from_service
        ]

    @property
    def writes(self) -> bool:
        return self.undo != Undo.READ_ONLY

    @property
    def beyond_boundary(self) -> bool:
        return self.undo in (Undo.COMPENSABLE, Undo.IRREVERSIBLE)

    @property
    def named_tools(self) -> dict[str, str]:
        """The other tools that this one relies on, by the key that names them."""
        named = {"before": self.before, "reconcile.probe": self.reconcile.probe, "compensation": self.compensation}
        return {key: part.tool for key, part in named.items() if part}

    @property
    def relies_on(self) -> list[str]:
        """Those, and its critics, which no action is bound to."""
        return sorted({*self.named_tools.values(), *(sampled.critic for sampled in self.sampled if sampled.critic)})
