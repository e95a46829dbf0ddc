"""An MCP server whose answers a test scripts, on a destination that keeps the ledger."""

from tests.harness import reply

PICTURE = {"type": "image", "data": "aGk=", "mimeType": "image/png"}


def text(words):
    return {"type": "text", "text": words}


def says(status=200, headers=None, **message):
    return reply(status, lambda request: {"jsonrpc": "2.0", "id": request.json["id"]} | message, headers=headers)


def streams(chunks):
    return reply(body=lambda request: iter(chunks(request)), headers={"Content-Type": "text/event-stream"})


class Server:
    """Speaks the protocol's 2025 revision, with sessions."""

    def __init__(self, destination):
        self.destination, self.session = destination, "first"
        self.on_call = says(result={"content": [text("done")]})
        self.on_list = says(result={"tools": []})
        self.fields = {"kind": "mcp", "url": f"{destination.url}/mcp"}
        destination.always(self._answer)

    def got(self, method):
        return [sent for sent in self.destination.ledger if sent.fields.get("method") == method]

    def _answer(self, request):
        method = request.fields.get("method")
        if method == "initialize":
            about = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}
            return says(result=about, headers={"Mcp-Session-Id": self.session})
        if request.headers["Mcp-Session-Id"] != self.session:
            return reply(404)
        chosen = {"tools/call": self.on_call, "tools/list": self.on_list, "ping": says(result={})}
        answer = chosen.get(method, reply(202, ""))
        return answer(request) if callable(answer) else answer
