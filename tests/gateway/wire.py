"""MCP written by hand, for what the official clients won't send or can't show."""

import json

VERSION = "2025-11-25"


def standing(result):
    return result["structuredContent"]["lastcall"]


def action_id(result):
    return result["_meta"]["lastcall/action"]["id"]


def message(tool, arguments=None, meta=None):
    """`arguments` may be JSON text. Every call has the same id, which is no key."""
    arguments = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    params = f'{{"name": "{tool}", "arguments": {arguments}, "_meta": {json.dumps(meta or {})}}}'
    return f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}'


class Wire:
    def __init__(self, url, token, http):
        self.url, self.http = f"{url}/mcp", http
        self.headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": VERSION,
        }

    def post(self, content, headers=None):
        content = json.dumps({"jsonrpc": "2.0"} | content) if isinstance(content, dict) else content
        return self.http.post(self.url, content=content, headers=self.headers | (headers or {}))

    def send(self, tool, arguments=None, *, wait=0, meta=None, headers=None):
        return self.post(message(tool, arguments, meta), {"Prefer": f"wait={wait}"} | (headers or {}))

    def call(self, *call, **options):
        return self.send(*call, **options).json()["result"]

    def wait(self, result):
        return self.call("lastcall_wait", {"id": standing(result)["id"], "seconds": 30})

    def tools(self):
        return {tool["name"]: tool for tool in self.post({"id": 1, "method": "tools/list"}).json()["result"]["tools"]}
