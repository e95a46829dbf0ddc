"""How long the inbox, the history and an action's page take on a large database.

python -m benchmarks.inbox embedded|production [--actions 1000000] [--pending 10000] [--tools 5000]
"""

import argparse
import os
import statistics
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.harness import Stack

ROUNDS, BATCH = 15, 50_000

# Copies of one real action, ten seconds apart. Half are of one tool, and a fifth of the pending ones share runs.
FILL = """
    from django.db import connection
    hexed = "lpad(to_hex({}), {}, '0')" if connection.vendor == "postgresql" else "printf('%0{1}x', {0})"
    made = hexed.format(f"{start} + CAST(i AS bigint) * 10000000", 14) + " || " + hexed.format("i", 12)
    tool = f"'tool_' || CASE WHEN i % 2 = 0 THEN 0 ELSE (i / 2) % {tools} END"
    values = {field.column: f'a."{field.column}"' for field in Action._meta.concrete_fields} | {
        "id": f"'act_' || {made}",
        "idempotency_key": "'key' || i",
        "twin_key": "'twin' || i",
        "tool": tool,
        "version_id": f"(SELECT current_id FROM catalog_tool WHERE name = {tool})",
        "summary": "'Refund order W' || i",
        "arguments": "replace(a.arguments, 'ORDER', 'W' || i)",
    }
    if is_past:
        values["state"] = "CASE WHEN i % 20 = 0 THEN 'rejected' ELSE 'succeeded' END"
        values |= {"waiting_for": "''", "due_at": "NULL", "settled_at": "a.created_at"}
    else:
        agent = Agent.objects.get(name="support")
        Run.objects.bulk_create([Run(agent=agent, name=f"chat{n}") for n in range(first // 4, last // 4, 5)])
        values["run_id"] = "(SELECT id FROM approvals_run WHERE agent_id = a.agent_id AND name = 'chat' || (i / 4))"
        values["position"] = "i % 4 + 1"
    numbers = f"WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {last - 1})"
    columns = ", ".join(f'"{column}"' for column in values)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO approvals_action ({columns}) {numbers} SELECT {', '.join(values.values())} "
            f"FROM n, approvals_action a WHERE a.id = '{model}'"
        )
        if is_past:
            cursor.execute(
                "INSERT INTO approvals_decision (action_id, reviewer_id, digest, verdict, note, is_inherited, amount, "
                f"created_at) {numbers} SELECT 'act_' || {made}, u.id, '', 'approve', '', false, 0, u.created_at "
                "FROM n, accounts_user u"
            )
"""
SIGN_IN = """
    from django.db import connection
    from django.test import Client
    if connection.vendor == "postgresql":  # as autovacuum would have done
        connection.cursor().execute("VACUUM ANALYZE")
    client = Client()
    client.force_login(User.objects.get())
    client.cookies["lastcall_session"].value
"""


def fill(stack: Stack, past: int, pending: int, tools: int) -> str:
    """Returns the id of a pending action."""
    request = {"method": "POST", "path": "/refunds"}
    listed = [{"name": f"tool_{n}", "service": "shop", "request": request} for n in range(tools)]
    stack.apply({"services": [{"name": "shop", "url": stack.url}], "tools": listed})
    stack.person("dana")
    arguments = {"order": "ORDER", "cents": 1250, "email": "ada@example.com", "why": "The parcel arrived broken. " * 4}
    model = stack.agent("support").propose("tool_0", arguments, reason="The customer sent a photograph.")["id"]
    given = {"model": model, "tools": tools, "start": int((time.time() - 10 * (past + pending)) * 1e6)}
    for first in range(0, past, BATCH):
        stack.evaluate(FILL, first=first, last=min(past, first + BATCH), is_past=True, **given)
    stack.evaluate(FILL, first=past, last=past + pending, is_past=False, **given)
    return str(model)


def pages(action: str, past: int) -> dict[str, str]:
    midway = (datetime.now(UTC) - timedelta(seconds=5 * past)).date()
    return {
        "Inbox": "/inbox/",
        "Inbox, unclaimed": "/inbox/?view=unclaimed",
        "Inbox, mine": "/inbox/?view=mine",
        "Inbox, one tool": "/inbox/?tool=tool_0",
        "Inbox, a later page": f"/inbox/?due={datetime.now(UTC).date()}&after={action}",
        "Inbox, text": "/inbox/?q=nowhere",
        "An action": f"/actions/{action}/",
        "History": "/actions/",
        "History, a day halfway back": f"/actions/?until={midway}",
        "History, a rare tool": "/actions/?tool=tool_7",
        "History, a person": "/actions/?person=dana",
        "History, four filters that nothing meets": "/actions/?tool=tool_0&state=failed&agent=support&person=dana",
        "History, common text": "/actions/?q=parcel",
        "History, text that nothing holds": "/actions/?q=nowhere",
        "Tool names": "/actions/tool-names/?tool=99",
    }


def processor_time(stack: Stack) -> float:
    """Seconds used so far by the server, and by PostgreSQL's connections that have closed, as each page's does."""
    stats = [Path(f"/proc/{one.pid}/stat").read_text() for one in (stack.server, stack.postgres) if one]
    return sum(int(ticks) for stat in stats for ticks in stat.rpartition(")")[2].split()[11:15]) / os.sysconf(
        "SC_CLK_TCK"
    )


def report(stack: Stack, timed: dict[str, str]) -> None:
    headers = {"Cookie": f"lastcall_session={stack.evaluate(SIGN_IN)}"}
    print("| Page | Median, ms | Processor, ms |\n|---|---|---|")
    for name, path in timed.items():
        stack.http.get(path, headers=headers)
        before = processor_time(stack)
        took = [stack.http.get(path, headers=headers).raise_for_status().elapsed for _ in range(ROUNDS)]
        used = (processor_time(stack) - before) / ROUNDS
        print(f"| {name} | {1000 * statistics.median(took).total_seconds():.0f} | {1000 * used:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["embedded", "production"])
    for name, default in (("actions", 1_000_000), ("pending", 10_000), ("tools", 5000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with Stack(options.mode, fsync=False) as stack:
        report(stack, pages(fill(stack, options.actions, options.pending, options.tools), options.actions))


if __name__ == "__main__":
    main()
