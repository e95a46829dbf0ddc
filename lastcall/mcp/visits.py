"""One request to the gateway."""

from functools import cached_property
from typing import Any

from core import exactjson
from core.errors import Invalid
from lastcall.api.exchange import TRACEPARENT, Exchange

PATIENCE = 3.0  # seconds: some clients give up on a call after five
SESSION = "mcp-session-id"


class Visit(Exchange):
    """A built-in tool sets `id` and `idempotency_key` from its arguments, then calls the API's own handler."""

    id = ""
    idempotency_key = ""
    seconds: float | None = None
    content = b""
    # The SDK would round numbers and drop unknown fields, so these are laid over the result that it writes.
    exact_result: dict[str, Any] | None = None

    @property
    def patience(self) -> float:
        if self.seconds is not None:
            return self.seconds
        return super().patience if "prefer" in self.request.headers else PATIENCE

    @property
    def trace(self) -> str:
        """MCP carries it in the call's `_meta`."""
        given = str((self.message["params"].get("_meta") or {}).get("traceparent"))
        return given if TRACEPARENT.fullmatch(given) else super().trace

    @property
    def is_modern(self) -> bool:
        """From the 2026 revision on, structured content need not be an object."""
        return self.request.headers.get("mcp-protocol-version", "") >= "2026"

    @cached_property
    def message(self) -> dict[str, Any]:
        """The request as the API reads JSON: with its exact digits, and refused if it is ambiguous."""
        try:
            given = exactjson.parse(self.content)
        except exactjson.BadJSON as error:
            raise Invalid(str(error), field=error.field or "body") from None
        if not isinstance(given, dict):
            raise Invalid("The body must be one JSON-RPC message.", field="body")
        return given

    def name_of(self, request_id: Any) -> str:
        """What every server calls one of this client's requests. An id is unique only within a session."""
        session = self.request.headers.get(SESSION)
        return exactjson.fingerprint(self.actor.ref, session, request_id) if session else ""
