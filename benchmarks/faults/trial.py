"""One run of a plan through a real Lastcall, from starting it to the figures."""

import asyncio
import time
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import aiohttp

from tests.harness import Stack

from . import terms
from .chaos import Chaos, Strike
from .client import Client
from .destination import Destination
from .driver import play
from .grader import SETTLED, Violation, grade
from .histories import History, has_happened, read_histories
from .person import Person
from .plan import Case, Fault, Kind, Plan, Saga
from .questions import Cause, cause_of
from .saga_client import SagaClient
from .saga_grader import Ending, SagaViolation, grade_sagas

WORKERS = 2


@dataclass(frozen=True, slots=True)
class Question:
    order: int
    kind: Kind
    fault: Fault | None
    cause: Cause
    was_answered: bool  # otherwise a probe or a late reply got there first


@dataclass(frozen=True, slots=True)
class SagaRecord:
    position: str  # of its fault
    fault: Fault | None
    has_happened: bool
    state: str | None
    compensations: int  # in the ledger


@dataclass(frozen=True, slots=True)
class Trial:
    seconds: float
    violations: dict[Violation, list[int]]
    states: dict[str | None, int]
    planned: dict[Fault, int]
    happened: dict[Fault, int]
    lapsed: dict[Fault | None, int]
    strikes: dict[str, int]
    faulted: dict[Kind, int]  # the planned faults that happened, and the bystanders
    bystanders: int  # actions that an incident or the load troubled, although no fault planned for them happened
    turned_away: int
    hold_ups: list[dict[str, Any]]  # freezes in which another worker couldn't take over every lease
    questions: list[Question]
    sagas: list[SagaRecord]
    saga_violations: dict[Violation | SagaViolation, list[int]]  # by the order of the saga's first step
    evidence: dict[int, dict[str, Any]]  # for each violation and needless question
    logs: dict[str, str]


async def run_trial(mode: str, plan: Plan) -> Trial:
    began = time.monotonic()
    with Stack(mode, workers=WORKERS, env={"LASTCALL_LEASE_MARGIN": str(terms.LEASE_MARGIN)}) as stack:
        async with (
            Destination(plan.calls) as destination,
            aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(60)) as http,
        ):
            chaos = Chaos(stack)
            await asyncio.to_thread(stack.apply, terms.catalog(destination.url, plan.sagas))
            client = await asyncio.to_thread(Client, stack, http, chaos.suffering)
            async with asyncio.TaskGroup() as group:
                agent = SagaClient(client, plan.sagas, destination, group)
                traffic = group.create_task(play(plan, agent, destination))
                await Person(stack, client, destination, chaos).attend(traffic)
                agent.stop_watching()
            await client.collect_reports()
            await agent.collect_endings()
        histories = read_histories(stack, {order: action["id"] for order, action in client.actions.items()})
        logs = stack.logs()

    for order, history in histories.items():
        client.reports[order].earlier_states = history.states & SETTLED
    violations = grade(plan.cases, destination.ledger, client.reports)
    questions = [
        Question(case.order, case.kind, case.fault, cause_of(task, case, history), _was_answered(task))
        for case in plan.cases
        for history in [histories[case.order]]
        for task in history.tasks
    ]
    suspects = {order for orders in violations.values() for order in orders}
    suspects |= {question.order for question in questions if not question.cause.is_needed}
    saga_violations = grade_sagas(plan.sagas, destination.ledger, client.reports, agent.endings)
    broken = {order for orders in saga_violations.values() for order in orders}
    suspects |= {call.order for saga in plan.sagas if saga.steps[0].order in broken for call in saga.calls}
    return Trial(
        seconds=round(time.monotonic() - began, 1),
        violations=violations,
        states=dict(Counter(client.reports[case.order].state for case in plan.cases)),
        turned_away=destination.turned_away,
        hold_ups=chaos.hold_ups,
        questions=questions,
        sagas=[_record(saga, agent.endings[saga], histories, destination, chaos.strikes) for saga in plan.sagas],
        saga_violations=saga_violations,
        evidence={
            case.order: _evidence(case, histories[case.order], destination)
            for case in plan.calls
            if case.order in suspects
        },
        logs=logs,
        **_count_faults(plan, histories, destination, chaos.strikes),
    )


def _record(
    saga: Saga, ending: Ending, histories: dict[int, History], destination: Destination, strikes: list[Strike]
) -> SagaRecord:
    call = saga.faulted
    struck = has_happened(call, histories[call.order], destination.requests[call.order], strikes)
    compensations = sum(len(destination.ledger[call.order]) for call in saga.compensations)
    return SagaRecord(saga.position, call.fault, struck, ending.state, compensations)


def _was_answered(task: dict[str, Any]) -> bool:
    return task["closed_by"].startswith("person-")


def _evidence(case: Case, history: History, destination: Destination) -> dict[str, Any]:
    return {"case": asdict(case), "ledger": list(map(asdict, destination.ledger[case.order])), **asdict(history)}


def _count_faults(
    plan: Plan, histories: dict[int, History], destination: Destination, strikes: list[Strike]
) -> dict[str, Any]:
    struck = {
        case
        for case in plan.cases
        if has_happened(case, histories[case.order], destination.requests[case.order], strikes)
    }
    bystanders = {case for case in plan.cases if histories[case.order].is_troubled} - struck
    return {
        "planned": dict(Counter(case.fault for case in plan.cases if case.fault)),
        "happened": dict(Counter(case.fault for case in struck)),
        "lapsed": dict(Counter(case.fault for case in plan.cases if histories[case.order].has_lapsed)),
        "strikes": dict(Counter(strike.incident for strike in strikes)),
        "faulted": dict(Counter(case.kind for case in struck | bystanders)),
        "bystanders": len(bystanders),
    }
