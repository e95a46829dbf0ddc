"""A small MCP server that misbehaves on request. It notes each call in the file that it is given."""

import json
import os
import sys

print("Starting up…", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    answer = {"error": {"code": -32601, "message": "Unknown method"}}
    if request["method"] == "initialize":
        about = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}
        answer = {"result": about}
    elif request["method"] == "tools/call":
        with open(sys.argv[1], "a") as ledger:
            print(name := request["params"]["name"], file=ledger)
        if name == "crash":
            sys.exit(f"Crashed with {os.environ.get('SHOP_TOKEN')}")
        if name == "flood":
            sys.stdout.write("x" * 21 * 2**20)
        answer = {"result": {"content": [], "structuredContent": {"pid": os.getpid(), "env": dict(os.environ)}}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
