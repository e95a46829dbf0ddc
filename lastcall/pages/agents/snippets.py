"""What to paste to connect an agent, and to make a first call that changes nothing unless a person approves it."""

import json
import secrets
import shlex
from typing import Any

from django.conf import settings

from approvals.models import Standing
from catalog import boundary
from catalog.listings import Listing
from catalog.spec.services import Kind
from core import exactjson

PLACEHOLDER = "YOUR_TOKEN"
REASON = "A first test."
MOST_TRIED = 20
SAMPLES = {"integer": 1, "number": 1, "boolean": False, "array": [], "object": {}}


def for_agent(offered: list[Listing], token: str = PLACEHOLDER) -> dict[str, str]:
    site, bearer = str(settings.LASTCALL_URL), f"Bearer {token}"
    server = {"type": "http", "url": f"{site}/mcp", "headers": {"Authorization": bearer}}
    python = f"from lastcall_client import Client\n\nclient = Client({json.dumps(site)}, {json.dumps(token)})\n"
    if example := _example(offered):
        tool, arguments = example
        python += f"action = client.call({tool!r}, {arguments!r}, reason={REASON!r})\nprint(action.result)"
        body = json.dumps({"tool": tool, "arguments": arguments, "reason": REASON})
        # A key of its own, so that pasting twice proposes once and another page's test doesn't collide with it.
        headers = [f"Idempotency-Key: test-{secrets.token_hex(4)}", "Content-Type: application/json"]
        path, more = "actions", [*(f"-H {shlex.quote(header)}" for header in headers), f"-d {shlex.quote(body)}"]
    else:
        python += "print([tool.name for tool in client.tools()])"
        path, more = "tools", []
    curl = [f"curl -sS {shlex.quote(f'{site}/api/v1/{path}')}", f"-H {shlex.quote(f'Authorization: {bearer}')}", *more]
    mcp = json.dumps({"mcpServers": {"lastcall": server}}, indent=2)
    return {"mcp": mcp, "python": python, "curl": " \\\n  ".join(curl)}


def _example(offered: list[Listing]) -> tuple[str, dict[str, Any]] | None:
    """A read, or else a tool that always asks, with made-up values for what it requires."""
    # Under a standing approval, a made-up write would run with nobody looking.
    covered = set(Standing.objects.filter(revoked_at=None).values_list("tool", flat=True))
    tools = [tool.spec for tool in offered[:MOST_TRIED] if tool.kind != Kind.AGENT and tool.name not in covered]
    for tool in sorted(tools, key=lambda tool: tool.writes):
        if tool.writes and boundary.asks(tool) != "always":
            continue
        schema = exactjson.plain(tool.input_schema.document) if tool.input_schema else {}
        arguments = {name: _sample(schema.get("properties", {}).get(name)) for name in schema.get("required", ())}
        if not (tool.input_schema and tool.input_schema.problems(arguments, "arguments")):
            return tool.name, arguments
    return None


def _sample(schema: Any) -> Any:
    schema = schema if isinstance(schema, dict) else {}
    return next(iter(schema.get("enum", ())), SAMPLES.get(str(schema.get("type")), "example"))
