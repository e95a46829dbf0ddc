"""How a service proves who is calling, and where its credentials come from."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator
from yarl import URL

from catalog.spec.values import Lower, Spec, matching

# A list of what is allowed, since every runtime has its own variables that load code, and no list of those is whole.
CREDENTIAL_VARIABLE = re.compile(
    r"(?!(LD|DYLD|NPM_CONFIG|GIT_CONFIG)_)[A-Z0-9_]*"
    r"(TOKEN|SECRET|PASSWORD|APIKEY|(?<![A-Z0-9])(KEY|PAT|PASS|USERNAME|EMAIL|ID|SID|ACCOUNT)|_USER)"
)


def _address(text: str) -> str:
    url = URL(text.strip())
    if url.scheme not in ("http", "https") or not url.host or " " in url.host:
        raise ValueError("An address starts with http:// or https://, followed by a host.")
    if url.user or url.password or url.query_string or url.fragment:
        raise ValueError("An address can't hold a password, a query or a #. Credentials go in `headers` or `query`.")
    return str(url)


def _variable(name: str) -> str:
    if not CREDENTIAL_VARIABLE.fullmatch(name):
        raise ValueError(
            "A command is only given credentials, since other variables can make it run other code. The name must be "
            "in capitals and end in a word such as TOKEN, KEY, SECRET, PASSWORD, USERNAME or ID. "
            "The operator can set others in LASTCALL_MCP_COMMANDS."
        )
    return name


SecretVariable = Annotated[str, matching(r"LASTCALL_SECRET_[A-Za-z0-9_]+", "Its name must be LASTCALL_SECRET_….")]


class Secret(Spec):
    """Where a credential comes from. `stored` keeps the one that Lastcall has, and is what an export says."""

    env: SecretVariable | None = None
    value: Annotated[str, matching(r"[^\x00-\x1f\x7f]*", "A credential is one line of text.")] | None = None
    stored: Literal[True] | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("Give the text itself, or {env: LASTCALL_SECRET_NAME}.")
        return self


def _credential(given: Any) -> Any:
    if isinstance(given, bool | int | float):
        raise ValueError("The value is text. In YAML, put it in quotes.")
    return given if isinstance(given, dict) else {"value": given}


Address = Annotated[str, AfterValidator(_address)]
Credential = Annotated[Secret, BeforeValidator(_credential)]
Variable = Annotated[str, AfterValidator(_variable)]


class Basic(Spec):
    username: Credential
    password: Credential | None = None


class OAuth(Spec):
    """The client credentials grant."""

    token_url: Address
    client_id: Credential
    client_secret: Credential
    scope: str = ""
    audience: str = ""
    send_in: Annotated[Literal["header", "body"], Lower] = "header"


class Auth(Spec):
    bearer: Credential | None = None
    basic: Basic | None = None
    oauth: OAuth | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("Give one of `bearer`, `basic` and `oauth`.")
        return self
