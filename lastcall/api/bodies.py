"""What the API accepts. Nothing is coerced, and an unknown field is an error."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, WithJsonSchema

from catalog.spec.values import LONGEST, parse_duration
from core import exactjson


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


def _arguments(given: Any) -> dict[str, Any]:
    # Models hand over arguments as a JSON string. Only this outer layer is ever decoded.
    if isinstance(given, str):
        given = exactjson.parse(given, ("arguments",)) if given.strip() else {}
    if not isinstance(given, dict):
        raise ValueError("it must be a JSON object, or a string that holds one")
    return given


def _lifetime(given: Any) -> timedelta:
    if isinstance(given, str):
        given = parse_duration(given).total_seconds()
    if isinstance(given, bool) or not isinstance(given, int | float) or not 0 < given <= LONGEST.total_seconds():
        raise ValueError("give a positive number of seconds, or a time such as 10m, up to 3650d")
    return timedelta(seconds=given)


Arguments = Annotated[dict[str, Any], PlainValidator(_arguments), WithJsonSchema({"type": ["object", "string"]})]
Lifetime = Annotated[timedelta, PlainValidator(_lifetime), WithJsonSchema({"type": ["number", "string"]})]
Label = Annotated[str, Field(max_length=200)]
Note = Annotated[str, Field(max_length=10_000)]
Answered = Annotated[Label | None, Field(description="The task being answered. An answer that repeats one needs it.")]


class ActionBody(Body):
    tool: Annotated[str, Field(min_length=1, max_length=200)]
    arguments: Arguments = Field(default_factory=dict)
    reason: Note | None = Field(None, description="The agent's own words, shown to the reviewer as unverified.")
    run: Label | None = Field(None, description="A run's id or name. A new name creates a run.")
    on_behalf_of: Label | None = Field(None, description="The person for whom the agent acts. They can't approve it.")
    expires_in: Lifetime | None = Field(None, description="Seconds, or a time such as `10m`. It can only shorten.")
    outcome: Literal["unknown"] | None = Field(None, description="Reports a call that the agent already made itself.")


class StepBody(Body):
    id: Label
    tool: Annotated[str, Field(min_length=1, max_length=200)]
    arguments: Arguments = Field(default_factory=dict)
    adapter: str | None = Field(None, description="A CEL map over `steps` and `memory`, merged over `arguments`.")
    reason: Note | None = None


class ValueBody(Body):
    contract: Label = Field(description="A data contract from the catalog, such as `address@2`.")
    value: Any


class MemoryBody(Body):
    memory: dict[str, ValueBody]


class RunBody(Body):
    steps: Annotated[list[StepBody], Field(min_length=1)] | None = Field(None, description="Up to 200.")
    dry_run: bool = Field(False, description="Check the plan and say where its point of no return is. Nothing runs.")
    reason: Note | None = None
    on_behalf_of: Label | None = None
    memory: dict[str, ValueBody] = Field(default_factory=dict, description="The first values of its shared memory.")
    idle_after: Lifetime | None = Field(None, description="When to ask a person about an open saga. 1h by default.")
    invariants: dict[str, Any] | None = Field(
        None, description="`tools`, `conditions` and `budgets` for this run. They hold beside the agent's own."
    )


class PlanDecisionBody(Body):
    verdict: Literal["approve", "reject"]
    digest: Label = Field(description="The run's digest, which covers each of its steps that awaits a reviewer.")
    note: Note | None = None
    may_resubmit: bool = False


class AnswerBody(Body):
    answer: Literal["retry", "skip", "unwind", "by_hand", "accept", "keep", "commit"]
    note: Note
    task: Answered = None


class UndoBody(Body):
    digest: Label = Field(description="The digest of the preview.")
    note: Note | None = None


class DecisionBody(Body):
    verdict: Literal["approve", "reject"]
    digest: Label = Field(description="The digest of the action as it was shown.")
    note: Note | None = None
    may_resubmit: bool = Field(False, description="With `reject`: tell the agent to fix the request and ask again.")
    arguments: Arguments | None = Field(None, description="With `approve`: run these instead.")


class ResolutionBody(Body):
    finding: Literal["applied", "not_applied", "partial"]
    note: Note
    result: Any = None
    send_again: bool = False
    task: Answered = None


class ReportBody(Body):
    outcome: Literal["succeeded", "failed", "error", "unknown"] = Field(
        description="`failed` is the agent's word that nothing happened. `error` leaves that to the tool's rules."
    )
    result: Any = None
    error: Note | None = None
    attempt: Annotated[int, Field(ge=1, le=1_000_000)] | None = Field(None, description="As given with the permit.")
