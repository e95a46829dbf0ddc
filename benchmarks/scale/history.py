"""Every page and API call on 1,000,000 actions, 10,000 pending and 5,000 tools, against 1,000, 100 and 100.

The pages are those of tests/pages/doors.py, so a new one is timed without a change here. Queries are counted in
PostgreSQL's log. No worker runs, so that the rows stay as they are; what it asks each second is timed apart.
"""

import argparse
import re
import statistics
import time
import uuid
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

from benchmarks.scale.gauges import milliseconds, show
from benchmarks.scale.rig import destination, session
from benchmarks.scale.seeding import History
from tests.gateway.wire import Wire
from tests.harness import Agent, Person, Stack

ROUNDS, METRICS_TOKEN = 5, uuid.uuid4().hex
STATEMENT = re.compile(r"LOG:  (?:statement|execute [^:]*): (?!BEGIN|COMMIT|SELECT set_config)")
SITE = """
    from types import SimpleNamespace
    from django.conf import settings
    from core.accounts import tokens
    from core.accounts.models import OPERATOR
    from tests.pages.agency import Agency
    from tests.pages.office import Office
    from tests.pages.site import Site
    settings.ALLOWED_HOSTS.append("testserver")
    site = Site(Agency(Office()), SimpleNamespace(url=url))
    site.samples["denied"] = site.office.propose({"cents": 0}).pk
    holders = site.office.agent, site.everything.user
    site.samples, site.readable(), [tokens.issue(holder, by=OPERATOR) for holder in holders]
"""
SWEEPS = """
    from django.utils import timezone
    from core.audit import sealing
    from lastcall.worker import claims, courier
    claims.next_due(), claims.expire_held_back(), sealing.due_at(), courier.is_due(timezone.now())
    None
"""
# These stream the whole trail, or leave for another site.
UNTIMED = ("/audit/export/", "/sign-in/", "/link/")
SEARCHES = ("/audit/?actor", "/audit/?kind")  # of text, like each `q`
FILTERS = {
    "/inbox/": ["view=mine", "view=unclaimed", "tool=tool_57", "q=nowhere"],
    "/actions/": ["tool=tool_7", "state=failed", "person=dana", "until={early}", "q=parcel", "q=nowhere"],
    "/runs/": ["state=person", "state=stuck", "kind=saga", "tool=refund", "tool=tool_7", "agent=helper", "q=nowhere"],
    "/audit/": ["actor=nobody", "kind=agent", "subject=helper", "until={early}", "since={early}"],
    "/contracts/": ["tool=tool_7", "kind=postcondition", "q=nowhere"],
    "/catalog/": ["q=nowhere", "page=2"],
}


class Cost(NamedTuple):
    ms: float
    queries: int


async def run(options: argparse.Namespace) -> None:
    async with destination() as (_, url):
        with Stack("production", fsync=False, env={"LASTCALL_METRICS_TOKEN": METRICS_TOKEN}) as stack:
            history, doors = prepare(stack, url)
            history.grow(past=900, pending=100, tools=100)
            small = measure(stack, doors)
            began, size = time.monotonic(), options.size
            history.grow(past=round(1_000_000 * size), pending=round(10_000 * size), tools=round(4900 * size))
            show("seeding", time.monotonic() - began, "s")
            report(small, measure(stack, doors))


def prepare(stack: Stack, url: str) -> tuple[History, dict[str, Callable[[], object]]]:
    stack.worker.stop()
    samples, addresses, tokens = stack.evaluate(SITE, url=url)
    history, browser = History(stack, samples), session(stack, "eve")
    early = (history.first + timedelta(days=1)).date()
    addresses += [f"{path}?{query.format(early=early)}" for path, queries in FILTERS.items() for query in queries]
    names = {str(value): name for name, value in samples.items() if re.fullmatch(r"\w+_[0-9a-f]{26}", str(value))}

    def get(address: str, headers: dict[str, str]) -> None:
        if (status := stack.http.get(address, headers=headers, timeout=120).status_code) >= 400:
            raise RuntimeError(f"{address} answered {status}")

    def label(address: str) -> str:
        return "/".join(f"<{names[part]}>" if part in names else part[:28] for part in address.split("/"))

    doors = {label(at): partial(get, at, browser) for at in addresses if not at.startswith(UNTIMED)}
    doors |= _calls(Agent(stack.http, "helper", tokens[0]), Person(stack.http, "eve", tokens[1]), samples)
    doors["MCP tools/list"] = partial(Wire(stack.url, tokens[0], stack.http).post, {"id": 1, "method": "tools/list"})
    doors["/metrics"] = partial(get, "/metrics", {"Authorization": f"Bearer {METRICS_TOKEN}"})
    doors["the worker's sweeps, on a new connection"] = partial(stack.evaluate, SWEEPS)
    return history, doors


def _calls(agent: Agent, person: Person, samples: dict[str, Any]) -> dict[str, Callable[[], object]]:
    def proposed() -> Any:
        return agent.propose("refund", {"order": uuid.uuid4().hex})

    def planned() -> Any:
        body = {"steps": [{"id": "a", "tool": "book", "arguments": {"order": uuid.uuid4().hex}}]}
        return agent.call("POST", "/runs", json=body, headers={"Idempotency-Key": uuid.uuid4().hex})

    def read(caller: Agent | Person, path: str) -> object:
        return caller.request("GET", path.format_map(samples)).raise_for_status()

    reads = ["/actions", "/actions?state=failed", "/actions?state=pending", "/actions?run={conversation}"]
    reads += ["/actions/{done}", "/runs/{run_id}", "/tools"]
    undos = ["/actions/{done}/undo", "/runs/{run_id}/undo"]
    return {
        **{f"agent: GET {path}": partial(read, agent, path) for path in reads},
        **{f"person: GET {path}": partial(read, person, path) for path in reads[:4] + undos},
        "propose, approve and cancel": lambda: agent.cancel(person.approve(proposed())),
        "propose and reject": lambda: person.reject(proposed()),
        "post a plan and abort it": lambda: agent.call("POST", f"/runs/{planned()['id']}/abort"),
    }


def measure(stack: Stack, doors: dict[str, Callable[[], object]]) -> dict[str, Cost]:
    def queries(door: Callable[[], object]) -> int:
        with stack.postgres.log.open() as log:
            log.seek(0, 2)
            door()
            return len(STATEMENT.findall(log.read()))

    times = {name: statistics.median(milliseconds(door) for _ in range(ROUNDS)) for name, door in doors.items()}
    _log_statements(stack, "all")
    costs = {name: Cost(times[name], queries(door)) for name, door in doors.items()}
    _log_statements(stack, "none")
    return costs


def _log_statements(stack: Stack, which: str) -> None:
    with stack.postgres.connect() as connection:
        connection.execute(f"ALTER SYSTEM SET log_statement = '{which}'")
        connection.execute("SELECT pg_reload_conf(), pg_sleep(0.2)")


def report(small: dict[str, Cost], large: dict[str, Cost]) -> None:
    print(f"  {'':56}{'ms':>7}{'then':>7}{'':7}{'queries':>8}{'then':>6}")
    missed = 0
    for name, (ms, queries) in large.items():
        ratio, is_search = ms / small[name].ms, "q=" in name or name.startswith(SEARCHES)
        faults = {
            f"over {500 if is_search else 100} ms": ms > (500 if is_search else 100),
            "over 2x": ratio > 2 and not is_search,
            "more queries": queries > small[name].queries,
        }
        missed += bool(verdict := ", ".join(fault for fault, is_found in faults.items() if is_found))
        figures = f"{small[name].ms:7.0f}{ms:7.0f}{ratio:6.1f}x{small[name].queries:8}{queries:6}"
        print(f"  {name:56}{figures}   {verdict}".rstrip())
    show(f"of {len(large)}, those that miss a target", missed, at_most=0)
