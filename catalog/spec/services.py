"""A service: a destination, its credentials, and what its tools have in common."""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, field_validator, model_validator

from catalog.spec import addresses
from catalog.spec.auth import Address, Auth, Credential, Variable
from catalog.spec.positions import without_all
from catalog.spec.shapes import FRAMING, FieldName, checked_path, folded
from catalog.spec.tools import Encoding, Key, Outcomes, Retry, ToolSpec
from catalog.spec.values import Count, Duration, HeaderName, Lower, Name, Spec, problems_in

OVER_HTTP = {"url", "auth", "headers", "query"}
OVER_STDIO = {"command", "env"}
FOR_TOOLS = {"tenant", "arguments", "path"}  # what a tool's `from_service` draws on


def _path_start(start: str) -> str:
    if not (start.startswith("/") and start.endswith("}")):
        raise ValueError("Give the path as far as the credential, such as /bot{token}. A tenant goes in `tenant`.")
    return checked_path(start)


def _tenant(value: Any) -> str | int:
    if type(value) is int or (isinstance(value, str) and 0 < len(value) <= 200 and value.isprintable()):
        return value
    raise ValueError("A tenant is a whole number, or one line of up to 200 characters.")


PathStart = Annotated[FieldName, AfterValidator(_path_start)]
Tenant = Annotated[Any, AfterValidator(_tenant)]


class Kind(StrEnum):
    HTTP = "http"
    MCP = "mcp"
    AGENT = "agent"
    MANUAL = "manual"

    @property
    def is_called(self) -> bool:
        """Whether Lastcall itself calls the destination."""
        return self not in (Kind.AGENT, Kind.MANUAL)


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


class Sandbox(Spec):
    """Where test runs go. It inherits no credential."""

    url: Address = ""
    command: Name | None = None
    auth: Auth | None = None
    headers: dict[HeaderName, Credential] = Field(default_factory=dict)
    query: dict[FieldName, Credential] = Field(default_factory=dict)
    path: dict[PathStart, Credential] = Field(default_factory=dict)
    arguments: dict[FieldName, Credential] = Field(default_factory=dict)
    env: dict[Variable, Credential] = Field(default_factory=dict)
    tenant: dict[FieldName, Tenant] = Field(default_factory=dict)


class ServiceSpec(Spec):
    name: Name
    kind: Annotated[Kind, Lower] = Kind.HTTP
    url: Address = ""
    command: Name | None = None
    auth: Auth | None = None
    headers: dict[HeaderName, Credential] = Field(default_factory=dict)
    query: dict[FieldName, Credential] = Field(default_factory=dict)
    path: dict[PathStart, Credential] = Field(default_factory=dict)
    arguments: dict[FieldName, Credential] = Field(default_factory=dict)
    env: dict[Variable, Credential] = Field(default_factory=dict)
    tenant: dict[FieldName, Tenant] = Field(default_factory=dict)
    defaults: Defaults = Defaults()
    limits: Limits = Limits()
    sandbox: Sandbox | None = None

    @field_validator("url")
    @classmethod
    def _tidy(cls, url: str, read: ValidationInfo) -> str:
        # Paths are added to an HTTP service's address. An MCP server's is used as it is, and may need its slash.
        return url if read.data.get("kind") == Kind.MCP else url.rstrip("/")

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        said = self.model_fields_set
        if self.path and self.kind != Kind.HTTP:
            raise ValueError("Only a service of kind http has a `path`.")
        if not self.kind.is_called:
            if unused := said & {*OVER_HTTP, *OVER_STDIO, *FOR_TOOLS, "limits", "sandbox"}:
                raise ValueError(f"Lastcall never calls a service of kind {self.kind}, so it has no `{min(unused)}`.")
        elif self.kind == Kind.MCP and self.command:
            if unused := said & OVER_HTTP:
                raise ValueError(f"A service that is a `command` has no `{min(unused)}`. Its credentials go in `env`.")
        elif not self.url:
            other = " or a `command`" if self.kind == Kind.MCP else ""
            raise ValueError(f"A service of kind {self.kind} needs a `url`{other}.")
        elif unused := said & OVER_STDIO:
            raise ValueError(f"`{min(unused)}` is only for a service of kind mcp that has no `url`.")
        return self

    @model_validator(mode="after")
    def _headers_can_be_sent(self) -> Self:
        names = {name.lower() for name in self.headers}
        if len(names) < len(self.headers):
            raise ValueError("A header is given twice, in different letter case.")
        if self.auth and "authorization" in names:
            raise ValueError("`auth` sets the Authorization header, so leave it out of `headers`.")
        if framing := [name for name in self.headers if FRAMING.fullmatch(folded(name))]:
            raise ValueError(f"Lastcall sets the header {framing[0]} itself.")
        return self

    @model_validator(mode="after")
    def _values_are_of_one_kind(self) -> Self:
        if both := self.tenant.keys() & self.arguments.keys():
            raise ValueError(f"{min(both)} is in both `tenant` and `arguments`.")
        return self

    @model_validator(mode="after")
    def _sandbox_is_elsewhere(self) -> Self:
        try:
            sandbox = self.as_sandbox()
        except ValidationError as error:
            raise ValueError(f"In `sandbox`: {problems_in(error)[0].message}") from None
        if sandbox and sandbox.reaches(self):
            raise ValueError("The sandbox is the live address, or leads to it, so test runs would make real changes.")
        return self

    def as_sandbox(self) -> "ServiceSpec | None":
        """The sandbox as a service of its own."""
        if not self.sandbox:
            return None
        shared = {"name": self.name, "kind": self.kind.value, "limits": self.limits.written()}
        return ServiceSpec.read(shared | self.sandbox.written())

    def reaches(self, other: "ServiceSpec") -> bool:
        if self.url and other.url:
            return addresses.reaches(self.url, other.url)
        return self.command is not None and self.command == other.command

    @property
    def destination(self) -> str:
        """Where calls go. Credentials are left out, so that rotating one asks nobody again."""
        return f"{self.kind} {f'command:{self.command}' if self.command else self.url}".strip()

    @property
    def recipients(self) -> tuple[str, str]:
        """Everyone who is sent this service's credentials."""
        return self.destination, self.auth.oauth.token_url if self.auth and self.auth.oauth else ""

    def complete(self, tool: ToolSpec) -> dict[str, Any]:
        """The tool as it will behave: what it says over this service's defaults, less the arguments that this gives."""
        defaults, own = self.defaults.written(), tool.written()
        implied: dict[str, Any] = {}
        if not tool.writes:
            implied["repeat"] = "safe"
            defaults.pop("key", None)
        if self.kind == Kind.AGENT:
            implied["timeout"] = "5m"
        shared = {part: defaults[part] | own.get(part, {}) for part in ("outcomes", "retry") if part in defaults}
        if tool.from_service and tool.input_schema:
            own["input_schema"] = without_all(own["input_schema"], tool.supplied)
        return implied | defaults | own | shared
