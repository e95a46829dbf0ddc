"""What every format is read into."""

from dataclasses import dataclass, field
from typing import Any

from catalog.changes.files import MAX_TOOLS
from catalog.spec.positions import Position, without_all
from core.errors import TooLarge

Document = dict[str, Any]
Place = tuple[str, ...]  # the keys that lead to a value in a service, such as ("auth", "bearer")


class Unsupported(Exception):
    """One operation can't become a tool. The message says why, and the rest of the file is still read."""


@dataclass
class Operation:
    id: str  # the source's own name for it, by which a re-import finds it again
    document: Document  # a tool without its name, its service or any answer
    route: str = ""  # such as POST /pets
    hints: dict[str, bool] = field(default_factory=dict)
    reply: dict[str, str] | None = None  # the type of each field of its result, by path, if the source says
    key_terms: str = ""  # what the source says about its idempotency key
    notes: list[str] = field(default_factory=list)
    supplied: list[Position] = field(default_factory=list)  # the arguments that its service gives
    part: str = ""  # once it is split, the value that this part is fixed to

    @property
    def method(self) -> str:
        return self.route.partition(" ")[0]

    @property
    def path(self) -> str:
        return self.route.partition(" ")[2]

    @property
    def schema(self) -> Document:
        """Of the arguments that are the agent's."""
        return without_all(self.document.get("input_schema", {}), self.supplied)

    @property
    def arguments(self) -> Document:
        return dict(self.schema.get("properties", {}))

    @property
    def required(self) -> list[str]:
        return list(self.schema.get("required", ()))


@dataclass(frozen=True)
class Skipped:
    name: str
    reason: str


@dataclass
class Source:
    format: str
    is_http: bool = False
    url: str = ""
    operations: list[Operation] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    credentials: dict[Place, str] = field(default_factory=dict)  # those for every call, each with a label
    notes: list[str] = field(default_factory=list)


def ensure_few_enough(count: int) -> None:
    if count > MAX_TOOLS:
        raise TooLarge(f"An import can hold at most {MAX_TOOLS:,} tools, and this one has {count:,}.")


def as_map(value: Any, what: str) -> Document:
    if value is not None and not isinstance(value, dict):
        raise Unsupported(f"{what} must be a map.")
    return value or {}


def as_list(value: Any, what: str) -> list[Any]:
    if value is not None and not isinstance(value, list):
        raise Unsupported(f"{what} must be a list.")
    return value or []


def as_text(value: Any) -> str:
    """YAML reads an unquoted 2.0 or 404 as a number."""
    return "" if value is None or isinstance(value, dict | list) else str(value).strip()


def any_case(members: Document) -> Document:
    return {key.lower(): value for key, value in members.items()}
