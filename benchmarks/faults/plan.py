"""The seeded plan: which action goes to which kind of destination, and what goes wrong for it."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum


class Kind(StrEnum):
    KEYS = "keys"
    LOOKUP = "lookup"
    PAGED = "paged"  # a lookup that also lags
    NEITHER = "neither"

    @property
    def has_lookup(self) -> bool:
        return self in (Kind.LOOKUP, Kind.PAGED)


class Fault(StrEnum):
    REFUSED = "refused connection"
    TOO_MANY = "429"
    TIMEOUT_BEFORE = "time-out before the effect"
    TIMEOUT_AFTER = "time-out after the effect"
    RESET_AFTER = "reset after the effect"
    ERROR_BEFORE = "500 before the effect"
    ERROR_AFTER = "500 after the effect"
    LATE_COMMIT = "late commit"
    EXPIRED_KEY = "expired key"
    KILL_BEFORE = "SIGKILL before the send"
    KILL_DURING = "SIGKILL during the send"
    KILL_AFTER = "SIGKILL after the send"
    FREEZE_BEFORE = "SIGSTOP past the lease, before the send"
    FREEZE_AFTER = "SIGSTOP past the lease, after the send"
    REDIS_FLUSH = "Redis flushed"
    REDIS_RESTART = "Redis restarted"
    POSTGRES_RESTART = "PostgreSQL restarted"
    DUPLICATE_JOBS = "duplicate jobs"
    TWO_APPROVALS = "approval racing approval"
    APPROVE_AND_REJECT = "approval racing rejection"


class Incident(StrEnum):
    """Something done to a process or a port. It strikes the actions aimed at it, and any others in flight."""

    DUPLICATE_JOBS = "duplicate jobs"
    KILL = "SIGKILL"
    FREEZE = "SIGSTOP"
    OUTAGE = "closed port"
    REDIS_FLUSH = "Redis flush"
    REDIS_RESTART = "Redis restart"
    POSTGRES_RESTART = "PostgreSQL restart"


INCIDENTS = {
    Fault.DUPLICATE_JOBS: Incident.DUPLICATE_JOBS,
    Fault.KILL_BEFORE: Incident.KILL,
    Fault.KILL_DURING: Incident.KILL,
    Fault.KILL_AFTER: Incident.KILL,
    Fault.FREEZE_BEFORE: Incident.FREEZE,
    Fault.FREEZE_AFTER: Incident.FREEZE,
    Fault.REFUSED: Incident.OUTAGE,
    Fault.REDIS_FLUSH: Incident.REDIS_FLUSH,
    Fault.REDIS_RESTART: Incident.REDIS_RESTART,
    Fault.POSTGRES_RESTART: Incident.POSTGRES_RESTART,
}
PRODUCTION_ONLY = (Fault.REDIS_FLUSH, Fault.REDIS_RESTART, Fault.POSTGRES_RESTART, Fault.DUPLICATE_JOBS)


class Door(StrEnum):
    """Each kind of destination has three ports, so that a fault in connecting can be aimed at some actions only."""

    MAIN = "main"
    CLOSING = "closing"
    STALLING = "stalling"


DOORS = {Fault.REFUSED: Door.CLOSING, Fault.KILL_BEFORE: Door.STALLING, Fault.FREEZE_BEFORE: Door.STALLING}

VERDICTS = {Fault.TWO_APPROVALS: ("approve", "approve"), Fault.APPROVE_AND_REJECT: ("approve", "reject")}
# A few unfaulted actions are rejected or never looked at, or no effect could ever be unapproved.
UNFAULTED_VERDICTS = {("approve",): 96, ("reject",): 2, (): 2}
LONG_HISTORIES = 0.5
STEPS = 5


class Twist(StrEnum):
    """What turns a saga round, or stops its unwinding. Unlike a fault, it doesn't pass."""

    DECLINED = "declined"  # by the destination
    ABORTED = "aborted"  # by the agent, once this step has reached the destination


def effect_id(order: int, number: int = 1) -> str:
    return f"ch-{order}-{number}"


@dataclass(frozen=True, slots=True)
class Case:
    """One action: a charge for an order of its own."""

    order: int
    kind: Kind
    cents: int = 100
    fault: Fault | None = None
    verdicts: tuple[str, ...] = ("approve",)  # one for each reviewer, all given at once
    has_long_history: bool = False  # a paged lookup shows this charge only after its first page
    twist: Twist | None = None
    follows: int | None = None  # the order whose result it takes as an argument

    @property
    def arguments(self) -> dict[str, int | str]:
        taken = {} if self.follows is None else {"follows": effect_id(self.follows)}
        return {"order": self.order, "cents": self.cents, **taken}

    @property
    def door(self) -> Door:
        return DOORS.get(self.fault, Door.MAIN)

    @property
    def is_cued(self) -> bool:
        """Whether its fault is timed by a verdict. In a saga, such a call has to wait for one of its own."""
        return self.fault in INCIDENTS or self.fault in VERDICTS


@dataclass(frozen=True, slots=True)
class Saga:
    """A plan with one faulted call. Each compensation is a charge of the opposite amount, to an order of its own."""

    steps: tuple[Case, ...]
    compensations: tuple[Case, ...]

    @property
    def calls(self) -> tuple[Case, ...]:
        return self.steps + self.compensations

    @property
    def faulted(self) -> Case:
        return next(call for call in self.calls if call.fault)

    @property
    def position(self) -> str:
        is_compensation, index = divmod(self.calls.index(self.faulted), STEPS)
        return f"{'compensation' if is_compensation else 'step'} {index + 1}"


@dataclass(frozen=True, slots=True)
class Wave:
    incident: Incident
    targets: list[Case]
    traffic: list[Case]  # flows while the incident strikes


@dataclass(frozen=True, slots=True)
class Plan:
    cases: list[Case]
    waves: list[Wave]  # in which a saga's faulted call stands for the saga
    sagas: Sequence[Saga] = ()

    @property
    def calls(self) -> list[Case]:
        return self.cases + [call for saga in self.sagas for call in saga.calls]


def faults_in(mode: str) -> list[Fault]:
    return [fault for fault in Fault if mode == "production" or fault not in PRODUCTION_ONLY]


def make_plan(mode: str, actions: int, seed: int, sagas: int = 0) -> Plan:
    """A third of the actions are faulted, shared evenly among the faults and then among the kinds."""
    chance, faults, kinds = random.Random(seed), faults_in(mode), list(Kind)
    cases = []
    for order in range(actions):
        if order < math.ceil(actions / 3):
            turn, index = divmod(order, len(faults))
            fault = faults[index]
            kind = Kind.KEYS if fault == Fault.EXPIRED_KEY else kinds[(turn + index) % len(kinds)]
            verdicts = VERDICTS.get(fault, ("approve",))
        else:
            fault, kind = None, kinds[order % len(kinds)]
            [verdicts] = chance.choices(list(UNFAULTED_VERDICTS), list(UNFAULTED_VERDICTS.values()))
        verdicts = tuple(chance.sample(verdicts, len(verdicts)))
        is_long = kind == Kind.PAGED and chance.random() < LONG_HISTORIES
        cases.append(Case(order, kind, chance.randrange(100, 100_000), fault, verdicts, is_long))
    plans = [_saga(number, actions + number * 2 * STEPS, faults, chance) for number in range(sagas)]
    played = cases + [saga.faulted for saga in plans]
    chance.shuffle(played)
    return Plan(cases, _waves(played, rounds=max(1, math.isqrt(actions) // 15)), plans)


def _saga(number: int, first_order: int, faults: list[Fault], chance: random.Random) -> Saga:
    """Each fault visits every step and every compensation in turn, and then does so again with another kind."""
    turn, index = divmod(number, len(faults))
    fault, slot = faults[index], (index + turn) % (2 * STEPS)
    kinds = chance.choices(list(Kind), k=STEPS)
    kinds[slot % STEPS] = Kind.KEYS if fault == Fault.EXPIRED_KEY else list(Kind)[(index + turn + turn // 10) % 4]
    steps = [
        Case(first_order + at, kind, chance.randrange(100, 100_000), has_long_history=kind == Kind.PAGED)
        for at, kind in enumerate(kinds)
    ]
    calls = steps + [Case(step.order + STEPS, step.kind, -step.cents, follows=step.order) for step in steps]
    calls[slot] = replace(calls[slot], fault=fault, verdicts=VERDICTS.get(fault, ("approve",)))
    if calls[slot].is_cued and 0 < slot < STEPS:
        calls[slot] = replace(calls[slot], follows=calls[slot - 1].order)
    for at, twist in _twists(slot, chance).items():
        calls[at] = replace(calls[at], twist=twist)
    return Saga(tuple(calls[:STEPS]), tuple(calls[STEPS:]))


def _twists(slot: int, chance: random.Random) -> dict[int, Twist]:
    """By the call's place among the steps and then the compensations. They always let the faulted call be reached."""
    position = slot % STEPS
    if slot < STEPS and chance.random() < 1 / 3:
        return {}
    if position < STEPS - 1 and chance.random() < 1 / 2:
        twists = {chance.randrange(position + 1, STEPS): Twist.DECLINED}
    else:  # a faulted step is aborted while it is in doubt
        twists = {slot if slot < STEPS else chance.randrange(position, STEPS): Twist.ABORTED}
    if position and chance.random() < 1 / 8:
        twists[STEPS + chance.randrange(position)] = Twist.DECLINED
    return twists


def _waves(cases: list[Case], rounds: int) -> list[Wave]:
    aimed = {incident: [case for case in cases if INCIDENTS.get(case.fault) == incident] for incident in Incident}
    strikes = [(incident, aimed[incident][turn::rounds]) for turn in range(rounds) for incident in Incident]
    strikes = [(incident, targets) for incident, targets in strikes if targets]
    traffic = [case for case in cases if case.fault not in INCIDENTS]
    return [Wave(*strike, traffic[index :: len(strikes)]) for index, strike in enumerate(strikes)]
