"""`lastcall-hook`: gates Claude Code's tools, as its PreToolUse, PostToolUse and PostToolUseFailure hook.

Claude Code runs the tool if this hook crashes or times out, so every failure here ends in exit code 2, which blocks.
"""

import argparse
import hashlib
import os
import signal
import sys
import threading
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NoReturn

from lastcall_client import exact, permits
from lastcall_client.answers import account
from lastcall_client.calls import Call
from lastcall_client.client import Client
from lastcall_client.errors import error_for
from lastcall_client.records import Action, Permit
from lastcall_client.steps import Steps

BLOCK = 2


def main() -> NoReturn:
    parser = argparse.ArgumentParser(prog="lastcall-hook", description="Gates Claude Code's tools with Lastcall.")
    parser.add_argument("--prefix", default="", help="put before a tool's name to give its name in the catalog")
    parser.add_argument("--wait", type=float, default=540, help="seconds for a reviewer to decide (540)")
    parser.add_argument("--retry-for", type=float, default=10, help="seconds of outage to ride out (10)")
    given = parser.parse_args()
    # A socket's time-out starts again with each byte, so only a clock of its own gives a deadline.
    watchdog = threading.Timer(given.wait + 2 * given.retry_for, _block, ["Lastcall did not answer in time."])
    watchdog.daemon = True
    watchdog.start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the action is withdrawn
    try:
        event = exact.loads(sys.stdin.buffer.read())
        with Client(retry_for=given.retry_for) as client:
            name = event["hook_event_name"]
            steps = _before(client, event, given.prefix, given.wait) if name == "PreToolUse" else _after(client, event)
            if said := client.driver.run(steps):
                sys.stdout.buffer.write(exact.dumps({"hookSpecificOutput": {"hookEventName": name} | said}).encode())
                sys.stdout.flush()
    except KeyError as missing:
        _block(f"The hook's input has no {missing}.")
    except BaseException as error:
        _block(str(error) or type(error).__name__)
    sys.exit(0)


def _before(client: Client, event: dict[str, Any], prefix: str, wait: float) -> Steps[dict[str, Any]]:
    note, tool = _note_for(event), event["tool_name"]
    note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The action expires when the hook stops waiting, so that nobody approves a call that Claude Code has dropped.
    call = Call(client.api, prefix + tool, event["tool_input"], {"expires_in": wait})
    reached = yield from call.reach(lambda: (f"Claude Code's {tool} tool.", {"type": "object"}))
    if not isinstance(reached, Permit):  # a success too: Lastcall has run the tool, so Claude Code must not
        why = account(reached, is_edited=call.is_edited(reached))
        return {"permissionDecision": "deny", "permissionDecisionReason": why}
    note.write_text(exact.dumps(asdict(replace(reached, arguments={}))), encoding="utf-8")
    said = {"permissionDecision": "allow", "permissionDecisionReason": f"Lastcall permitted it, as {reached.id}."}
    if exact.dumps(reached.arguments) == exact.dumps(event["tool_input"]):
        return said
    edit = f"The input was edited in Lastcall. What ran: {exact.dumps(reached.arguments)}"
    return said | {"updatedInput": reached.arguments, "additionalContext": edit}


def _after(client: Client, event: dict[str, Any]) -> Steps[dict[str, Any]]:
    if event["hook_event_name"] not in ("PostToolUse", "PostToolUseFailure"):
        raise ValueError(f"lastcall-hook is not a hook for {event['hook_event_name']}.")
    if not (note := _note_for(event)).exists():  # it was blocked, or never gated
        return {}
    permit = Permit.read(exact.loads(note.read_bytes()))
    if event["hook_event_name"] == "PostToolUse":
        action = yield from permits.report_success(client.api, permit, exact.understood(event.get("tool_response")))
    else:
        outcome = "unknown" if event.get("is_interrupt") else "error"
        action = yield from permits.report_error(client.api, permit, outcome, str(event.get("error", "")))
    note.unlink()
    if action.state == "ready":  # Lastcall would permit a retry, but Claude Code makes each try as a new call
        action = Action.read((yield from client.api.ask("POST", f"/actions/{action.id}/cancel")))
    return {"additionalContext": f"Lastcall: {action.message}"} if error_for(action) else {}


def _note_for(event: dict[str, Any]) -> Path:
    """Where the permit is kept between the two hooks, which are separate processes."""
    call = hashlib.sha256(exact.dumps([event["session_id"], event["tool_use_id"]]).encode()).hexdigest()
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "lastcall-hook" / call


def _block(why: str) -> NoReturn:
    try:
        print(f"lastcall-hook: {why}", file=sys.stderr, flush=True)
    finally:
        os._exit(BLOCK)


if __name__ == "__main__":
    main()
