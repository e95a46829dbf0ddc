"""A long history on PostgreSQL, made of copies of real rows: actions with their attempts, decisions and events.

Actions are ten seconds apart. Of each hundred, 94 succeeded, five were rejected and one was denied with a violation.
A fifth are in runs of four, one in 200 was in doubt until a person answered its task, and half are of one tool.
"""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import Any

from tests.harness import Stack

AT = "(%(first)s + i * interval '10 seconds')"
TOOL = "CASE WHEN mod(i, 2) = 0 THEN 'refund' ELSE 'tool_' || mod(i / 2, %(tools)s) END"
IN_A_RUN = "mod(i / 4, 5) = 1"


def _id(prefix: str, number: str = "i") -> str:
    """As `core.fields.new_id` would have made it then."""
    micros = f"%(micros)s + ({number})::bigint * 10000000"
    return f"'{prefix}_' || lpad(to_hex({micros}), 14, '0') || lpad(to_hex({number}), 12, '0')"


class History:
    def __init__(self, stack: Stack, samples: dict[str, Any]) -> None:
        self._stack, self._samples = stack, samples
        self.actions = self.tools = 0
        self.first = datetime.now(UTC) - timedelta(days=120)

    def grow(self, *, past: int, pending: int, tools: int) -> None:
        """Add this many of each."""
        request = {"method": "POST", "path": "/things"}
        schema = {"type": "object", "properties": {"order": {"type": "string"}, "cents": {"type": "integer"}}}
        tool = {"service": "shop", "description": "Change a thing.", "request": request, "input_schema": schema}
        self._stack.apply({"tools": [tool | {"name": f"tool_{n}"} for n in range(self.tools, self.tools + tools)]})
        self.tools += tools
        middle, end = self.actions + past, self.actions + past + pending
        model = (
            "CASE WHEN i >= %(middle)s THEN %(action_id)s WHEN mod(i, 100) = 2 THEN %(denied)s "
            "WHEN mod(i, 20) = 3 THEN %(rejected)s ELSE %(done)s END"
        )
        given = self._samples | {"first": self.first, "micros": int(self.first.timestamp() * 1e6)}
        given |= {"start": self.actions, "middle": middle, "last": end - 1, "tools": self.tools}
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda copy: self._copy(*copy, given), _copies(model)))
        with self._stack.postgres.connect() as connection:
            connection.execute("VACUUM ANALYZE")  # as autovacuum would have done
        self.actions = end

    def _copy(self, table: str, chosen: str, changes: dict[str, str | None], given: dict[str, Any]) -> None:
        with self._stack.postgres.connect() as connection:
            connection.execute("SET session_replication_role = replica")  # the tables fill side by side
            columns = [column.name for column in connection.execute(f"SELECT * FROM {table} LIMIT 0").description]
            values = {name: value for name in columns if (value := changes.get(name, f'm."{name}"'))}
            names = ", ".join(f'"{name}"' for name in values)
            connection.execute("SET enable_mergejoin = off")  # it would sort the copies out of the order of time
            connection.execute(
                f"INSERT INTO {table} ({names}) SELECT {', '.join(values.values())} "
                f"FROM generate_series(%(start)s::int, %(last)s::int) i JOIN {table} m ON {chosen}",
                given,
            )


def _copies(model: str) -> list[tuple[str, str, dict[str, str | None]]]:
    """Each table, which of its rows the `i`th action copies, and what differs. None leaves a column to its default."""
    of_action = {"id": None, "action_id": _id("act"), "created_at": AT}
    was_in_doubt = "mod(i, 200) = 0 AND i < %(middle)s"
    action = {
        "id": _id("act"),
        "idempotency_key": "'key' || i",
        "twin_key": "CASE WHEN m.twin_key IS NOT NULL THEN md5(i::text) END",
        "tool": TOOL,
        "version_id": f"(SELECT current_id FROM catalog_tool WHERE name = {TOOL})",
        "summary": "'Refund order W' || i",
        "arguments": """'{"order":"W' || i || '","cents":1250,"why":"The parcel arrived broken."}'""",
        "created_at": AT,
        "settled_at": f"CASE WHEN m.settled_at IS NOT NULL THEN {AT} END",
        "run_id": f"CASE WHEN {IN_A_RUN} THEN {_id('run', 'i / 4 * 4')} END",
        "position": f"CASE WHEN {IN_A_RUN} THEN mod(i, 4) + 1 END",
    }
    attempt = {"id": _id("att"), "started_at": AT, "ended_at": AT}
    attempt["branch"] = f"CASE WHEN {was_in_doubt} THEN 'in_doubt' ELSE m.branch END"
    task = {"id": _id("task"), "opened_at": AT, "closed_at": AT, "answer": "'applied'"}
    run = {"id": _id("run"), "name": "'chat' || i", "size": "4", "created_at": AT, "active_at": AT}
    return [
        ("audit_event", f"m.subject = {model}", {"id": None, "subject": _id("act"), "at": AT}),
        ("approvals_action", f"m.id = {model}", action),
        ("approvals_attempt", f"m.action_id = {model}", of_action | attempt),
        ("approvals_decision", f"m.action_id = {model}", of_action),
        ("approvals_violation", f"m.action_id = {model}", of_action | {"id": _id("vio"), "tool": TOOL}),
        ("approvals_task", f"m.id = %(task_id)s AND {was_in_doubt}", of_action | task),
        ("approvals_run", f"m.id = %(conversation)s AND mod(i, 4) = 0 AND {IN_A_RUN}", run),
    ]
