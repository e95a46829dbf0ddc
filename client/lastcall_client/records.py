"""What is sent to Lastcall, and what it answers with."""

from dataclasses import dataclass, fields
from typing import Any, Self, TypedDict


class Options(TypedDict, total=False):
    key: str  # the same key always means the same action; a random one by default
    reason: str
    run: str
    on_behalf_of: str
    expires_in: float | str
    wait: float  # seconds until `Pending` is raised; no limit by default


class Record:
    @classmethod
    def read(cls, reply: dict[str, Any]) -> Self:
        """Fields that a newer server adds are passed over."""
        return cls(**{field.name: reply[field.name] for field in fields(cls)})  # type: ignore[arg-type]


@dataclass(frozen=True)
class Action(Record):
    id: str
    tool: str
    state: str
    effect: str
    is_disputed: bool
    waiting_for: str | None
    arguments: dict[str, Any]
    result: Any
    error: dict[str, Any] | None
    message: str
    run: str | None
    compensates: str | None
    url: str


@dataclass(frozen=True)
class Permit(Record):
    id: str  # the action's
    arguments: dict[str, Any]
    key: str  # the same for each attempt, to pass on as the destination's idempotency key
    attempt: int


@dataclass(frozen=True)
class Run(Record):
    id: str
    state: str
    actions: list[Action]
    residue: list[dict[str, Any]]
    message: str
    url: str

    @classmethod
    def read(cls, reply: dict[str, Any]) -> Self:
        return super().read(reply | {"actions": [Action.read(action) for action in reply["actions"]]})


@dataclass(frozen=True)
class Tool(Record):
    name: str
    description: str
    input_schema: dict[str, Any]
    runs_by: str
    undo: str
    repeat: str
    risk: str
