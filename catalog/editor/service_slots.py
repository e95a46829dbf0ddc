"""The service form's questions. Every key of a service has a slot here."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.conf import settings

from catalog.editor.sheets import Sheet
from catalog.editor.slots import Choice, Section, Slot, When
from catalog.editor.tool_slots import ENCODING, KEY, OUTCOMES, PENDING, TIMING

OVER_HTTP: When = {"how": ("http", "mcp")}
COMMAND: When = {"how": ("command",)}
CALLED: When = {"how": ("http", "mcp", "command")}

HOW = (
    Choice("http", "An HTTP API", "Lastcall makes the calls."),
    Choice("mcp", "An MCP server at an address", "Over streamable HTTP."),
    Choice("command", "An MCP server that is a command", "One that the operator has listed."),
    Choice("agent", "The agent runs it", "Lastcall gives a permit, and is told the outcome."),
    Choice("manual", "A person does it", "Each call becomes a task."),
)
SIGN_IN = (
    Choice("", "None, or only the headers below"),
    Choice("bearer", "A bearer token"),
    Choice("basic", "A username and password"),
    Choice("oauth", "OAuth client credentials"),
)
SEND_IN = (Choice("header", "In a header"), Choice("body", "In the body"))
SECRETS = (Slot("name", "Name"), Slot("value", "Value", "secret"))
IN_PATHS = (Slot("name", "The path as far as the credential", example="/bot{token}"), Slot("value", "Value", "secret"))
TENANT = Slot(
    "tenant",
    "Tenant, for the tools that take it",
    "map",
    "It isn't secret, and a change asks reviewers again. Digits are sent as a number, or in double quotes as text.",
    example="tenant value",
    columns=(Slot("name", "Argument", example="tenant_id"), Slot("value", "Value", "id")),
    when=CALLED,
)


def _signing_in(way: str, *slots: Slot) -> list[Slot]:
    return [replace(slot, when={**OVER_HTTP, "sign_in": (way,)}) for slot in slots]


CREDENTIALS = Section(
    "Credentials",
    (
        Slot("sign_in", "How Lastcall signs in", "select", choices=SIGN_IN, when=OVER_HTTP),
        *_signing_in("bearer", Slot("auth.bearer", "Token", "secret")),
        *_signing_in(
            "basic",
            Slot("auth.basic.username", "Username", "secret"),
            Slot("auth.basic.password", "Password", "secret"),
        ),
        *_signing_in(
            "oauth",
            Slot("auth.oauth.token_url", "Token address"),
            Slot("auth.oauth.send_in", "Send the secret", "select", choices=SEND_IN, default="header"),
            Slot("auth.oauth.client_id", "Client id", "secret"),
            Slot("auth.oauth.client_secret", "Client secret", "secret"),
            Slot("auth.oauth.scope", "Scope"),
            Slot("auth.oauth.audience", "Audience"),
        ),
        Slot("headers", "Headers on every call", "map", example="header", columns=SECRETS, when=OVER_HTTP),
        Slot("query", "Query parameters on every call", "map", example="parameter", columns=SECRETS, when=OVER_HTTP),
        Slot(
            "arguments",
            "Arguments, for the tools that take them",
            "map",
            example="credential",
            columns=SECRETS,
            when=CALLED,
        ),
        Slot("path", "Parts of paths", "map", example="path", columns=IN_PATHS, when={"how": ("http",)}),
        Slot("env", "The command's environment", "map", example="variable", columns=SECRETS, when=COMMAND),
    ),
    "Stored encrypted, and never shown again. To use one of the worker's variables, type its name: LASTCALL_SECRET_…",
    when=CALLED,
)
DEFAULTS = Section(
    "Defaults for its tools",
    tuple(replace(slot, path=f"defaults.{slot.path}") for slot in (*KEY, ENCODING, *OUTCOMES, *PENDING, *TIMING)),
    "Changing these publishes a new version of each tool that relies on them.",
    is_folded=True,
)
LIMITS = Section(
    "Limits",
    (
        Slot("limits.concurrency", "Most calls at once", "number"),
        Slot("limits.per_second", "Most calls a second", "number", example="No limit"),
        Slot("limits.pause_after_failures", "Back off after this many failures in a row", "number"),
        Slot("limits.first_pause", "At first for"),
        Slot("limits.max_pause", "At most for"),
    ),
    when=CALLED,
    is_folded=True,
)


def _for_the_sandbox(slot: Slot) -> Slot:
    path = "sandbox_sign_in" if slot.path == "sign_in" else f"sandbox.{slot.path}"
    when = {"sandbox_sign_in" if key == "sign_in" else key: allowed for key, allowed in slot.when.items()}
    return replace(slot, path=path, label=f"{slot.label} (sandbox)", when=when)


def sheet(*, is_new: bool) -> Sheet:
    commands = tuple(Choice(name, name) for name in settings.LASTCALL_MCP_COMMANDS)
    moving = "" if is_new else "Stored credentials never follow a change of address: type them again, or remove them."
    about = (
        *([Slot("name", "Name", example="shop")] if is_new else []),
        Slot("how", "What is it?", "radio", choices=HOW, default="http"),
        Slot("url", "Address", hint=moving, example="https://api.example.com/v1", when=OVER_HTTP),
        Slot("command", "Command", "select", "Listed in LASTCALL_MCP_COMMANDS.", choices=commands, when=COMMAND),
        TENANT,
    )
    where = (
        Slot("url", "Address", example="https://sandbox.example.com/v1", when=OVER_HTTP),
        Slot("command", "Command", "select", choices=(Choice("", "None"), *commands), when=COMMAND),
    )
    sandbox = Section(
        "Sandbox",
        tuple(map(_for_the_sandbox, (*where, TENANT, *CREDENTIALS.slots))),
        "Test runs and rehearsals go here, with these credentials and none of the live ones.",
        when=CALLED,
        is_folded=True,
    )
    return Sheet([Section("", about), CREDENTIALS, sandbox, DEFAULTS, LIMITS])


def asked(source: Mapping[str, Any]) -> dict[str, Any]:
    """A service with the answers to the form's own questions, which the catalog leaves implied."""
    how = "command" if source.get("command") else source.get("kind", "http")
    signing_in = {"sign_in": source, "sandbox_sign_in": source.get("sandbox", {})}
    return {**source, "how": how} | {key: next(iter(part.get("auth", {})), None) for key, part in signing_in.items()}


def answered(document: dict[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
    source = dict(document)
    how, way = source.pop("how", "http"), source.pop("sign_in", None)
    if how != "http" or "kind" in earlier:
        source["kind"] = "mcp" if how == "command" else how
    if way:
        # So that a way of signing in that is chosen and not filled in is refused, not dropped.
        source.setdefault("auth", {way: {}})
    if way := source.pop("sandbox_sign_in", None):
        source.setdefault("sandbox", {}).setdefault("auth", {way: {}})
    return source
