"""A service: a destination, its credentials, and what its tools have in common."""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from yarl import URL

from catalog.spec.tools import Encoding, Key, Outcomes, Retry, ToolSpec
from catalog.spec.values import Count, Duration, HeaderName, Lower, Name, Spec


class Kind(StrEnum):
    HTTP = "http"
    AGENT = "agent"
    MANUAL = "manual"

    @property
    def is_called(self) -> bool:
        """Whether Lastcall itself calls the destination."""
        return self not in (Kind.AGENT, Kind.MANUAL)


def _address(text: str) -> str:
    url = URL(text.strip())
    if url.scheme not in ("http", "https") or not url.host or " " in url.host:
        raise ValueError("An address starts with http:// or https://, followed by a host.")
    if url.user or url.password or url.query_string or url.fragment:
        raise ValueError("An address can't hold a password, a query or a #. Credentials go in `headers`.")
    return str(url).rstrip("/")


class Secret(Spec):
    """Where a credential comes from. `stored` keeps the one that Lastcall has, and is what an export says."""

    env: Annotated[str, Field(pattern=r"^LASTCALL_SECRET_[A-Za-z0-9_]+$")] | None = None
    value: Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]*$")] | None = None
    stored: Literal[True] | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("Give the text itself, or {env: LASTCALL_SECRET_NAME}.")
        return self


def _credential(given: Any) -> Any:
    if isinstance(given, bool | int | float):
        raise ValueError("A header's value is text. In YAML, put it in quotes.")
    return given if isinstance(given, dict) else {"value": given}


Credential = Annotated[Secret, BeforeValidator(_credential)]


class Defaults(Spec):
    encoding: Encoding | None = None
    key: Key | None = None
    outcomes: Outcomes | None = None
    retry: Retry | None = None
    timeout: Duration | None = None


class Limits(Spec):
    concurrency: Count = 100
    per_second: Annotated[float, Field(gt=0, le=1e6)] | None = None
    pause_after_failures: Count = 5
    first_pause: Duration = timedelta(seconds=1)
    max_pause: Duration = timedelta(minutes=1)


class ServiceSpec(Spec):
    name: Name
    kind: Annotated[Kind, Lower] = Kind.HTTP
    url: Annotated[str, AfterValidator(_address)] = ""
    headers: dict[HeaderName, Credential] = Field(default_factory=dict)
    defaults: Defaults = Defaults()
    limits: Limits = Limits()

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind.is_called and not self.url:
            raise ValueError(f"A service of kind {self.kind} needs a `url`.")
        if not self.kind.is_called and (unused := self.model_fields_set & {"url", "headers", "limits"}):
            raise ValueError(f"Lastcall never calls a service of kind {self.kind}, so it has no `{min(unused)}`.")
        if len({name.lower() for name in self.headers}) < len(self.headers):
            raise ValueError("A header is given twice, in different letter case.")
        return self

    @property
    def destination(self) -> str:
        """What an approval is bound to. Credentials are left out, so that rotating one asks nobody again."""
        return f"{self.kind} {self.url}".strip()

    def complete(self, tool: ToolSpec) -> dict[str, Any]:
        """The tool as it will behave: what it says, over this service's defaults."""
        defaults, own = self.defaults.written(), tool.written()
        implied: dict[str, Any] = {}
        if not tool.writes:
            implied["repeat"] = "safe"
            defaults.pop("key", None)
        if self.kind == Kind.AGENT:
            implied["timeout"] = "5m"
        shared = {part: defaults[part] | own.get(part, {}) for part in ("outcomes", "retry") if part in defaults}
        return implied | defaults | own | shared
