"""What the destination promises, and the catalog that says so. Times are in seconds."""

from collections.abc import Callable, Iterable
from typing import Any

from .plan import STEPS, Case, Door, Fault, Kind, Saga

TIMEOUT = 3.0
LEASE_MARGIN = 2.0
LEASE = TIMEOUT + LEASE_MARGIN
MAX_ATTEMPTS = 20
FIRST_DELAY, MAX_DELAY = 0.2, 2.0

ADMITS_WITHIN = 1.0  # a request that may have waited longer than this to be read is turned away
COMMITS_WITHIN = TIMEOUT + 0.5
LAGS = {Kind.PAGED: 0.5}
# Just long enough for Lastcall to resend once.
SHORT_KEY_LIFE = TIMEOUT + ADMITS_WITHIN + COMMITS_WITHIN + 1.5

FOUND = "probe.items.exists(c, c.reference == action.key)"
PAGES = {"more_when": "probe.has_more", "next_page": '{"offset": probe.next}'}


def settles_within(kind: Kind) -> float:
    return ADMITS_WITHIN + COMMITS_WITHIN + LAGS.get(kind, 0)


def tool_for(case: Case) -> str:
    return "charge_short_key" if case.fault == Fault.EXPIRED_KEY else f"charge_{case.kind}_{case.door}"


def tool_for_step(step: Case, compensation: Case) -> str:
    return f"{tool_for(step)}_{'review' if compensation.is_cued else 'then'}_{tool_for(compensation)}"


def catalog(url_of: Callable[[Kind, Door], str], sagas: Iterable[Saga]) -> dict[str, Any]:
    services = [_service(kind, door, url_of(kind, door)) for kind in Kind for door in Door]
    tools = [_charge(kind, door) for kind in Kind for door in Door]
    tools += [_lookup(kind) for kind in Kind if kind.has_lookup]
    tools.append(_charge(Kind.KEYS, Door.MAIN, key_life=SHORT_KEY_LIFE) | {"name": "charge_short_key"})
    by_name = {tool["name"]: tool for tool in tools}
    for saga in sagas:
        for step, compensation in zip(saga.steps, saga.compensations, strict=True):
            name = tool_for_step(step, compensation)
            by_name[name] = by_name[tool_for(step)] | {"name": name} | _compensable(compensation)
    return {"services": services, "tools": list(by_name.values())}


def _compensable(compensation: Case) -> dict[str, Any]:
    arguments = f'{{"order": args.order + {STEPS}, "cents": -args.cents, "follows": result.id}}'
    return {
        "undo": "compensable",
        "compensation": {"tool": tool_for(compensation), "arguments": arguments, "review": compensation.is_cued},
    }


def _service(kind: Kind, door: Door, url: str) -> dict[str, Any]:
    retry = {"max_attempts": MAX_ATTEMPTS, "first_delay": f"{FIRST_DELAY}s", "max_delay": f"{MAX_DELAY}s"}
    limits = {"concurrency": 500, "first_pause": "200ms", "max_pause": "1s"}
    if door != Door.CLOSING:
        # Faults come so thick that the breaker would keep actions away from the incidents aimed at them.
        limits["pause_after_failures"] = 1000
    defaults = {"timeout": f"{TIMEOUT}s", "retry": retry}
    return {"name": f"{kind}_{door}", "url": url, "defaults": defaults, "limits": limits}


def _charge(kind: Kind, door: Door, key_life: float = 86_400) -> dict[str, Any]:
    tool: dict[str, Any] = {
        "name": f"charge_{kind}_{door}",
        "service": f"{kind}_{door}",
        "request": {"method": "POST", "path": "/charges", "add": '{"reference": action.key}'},
        "output_schema": {"type": "object", "required": ["id"]},
        "reconcile": {"settles_within": f"{settles_within(kind)}s"},
    }
    if kind == Kind.KEYS:
        tool |= {"repeat": "with_key", "key": {"header": "Idempotency-Key", "kept_for": f"{key_life}s"}}
    if kind.has_lookup:
        tool["reconcile"] |= {
            "probe": {"tool": f"list_{kind}", "arguments": '{"order": args.order}'}
            | (PAGES if kind == Kind.PAGED else {}),
            "applied_when": FOUND,
            "absent_when": f"!{FOUND}",
            "result": "probe.items.filter(c, c.reference == action.key)[0]",
        }
    return tool


def _lookup(kind: Kind) -> dict[str, Any]:
    request = {"method": "GET", "path": "/charges"}
    return {"name": f"list_{kind}", "service": f"{kind}_{Door.MAIN}", "undo": "read_only", "request": request}
