"""Trying a tool's cases, one call at a time so that none disturbs what another reads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from approvals.states import Branch
from catalog.spec.cases import Case
from core.wording import counted
from reconciliation.trials import checks
from reconciliation.trials.bench import NOT_LET_IN, Bench
from reconciliation.trials.checks import CASES, FAILED, PASSED, Check

OUTSIDE_REPEATS = 20
HOPELESS_AFTER = 20


@dataclass
class Tally:
    case: Case
    calls: int = 0
    met: int = 0
    first_miss: str = ""
    refusal: str = ""

    def check(self, is_reached: bool) -> Check:
        """The target is for all the cases together, so misses are held against one only when that isn't reached."""
        if self.refusal:
            why = f"It is inside the contract, but was refused after {counted(self.calls, 'call')}. {self.refusal}"
            return Check(CASES, self.case.name, FAILED, why)
        why = f"{self.met:,} of {counted(self.calls, 'call')} met the postconditions."
        why += f" The first that didn't: {self.first_miss}" if self.first_miss else ""
        return Check(CASES, self.case.name, PASSED if is_reached or self.met == self.calls else FAILED, why)


def inside(bench: Bench, step: Callable[[], None]) -> Iterator[Check]:
    suite = bench.subject.suite
    tallies = [Tally(case) for case in suite.inside]
    planned, calls, met = suite.repeats * len(tallies), 0, 0
    for _ in range(suite.repeats):
        for tally in tallies:
            _try(bench, tally)
            step()
        calls, met = sum(tally.calls for tally in tallies), sum(tally.met for tally in tallies)
        # Each call of a tool that never answers would take its whole time-out.
        if not met and calls >= HOPELESS_AFTER and not checks.reaches(planned - calls, planned, suite.target):
            break
    if calls:
        yield checks.share(met, calls, suite.target)
    yield from (tally.check(checks.reaches(met, calls, suite.target)) for tally in tallies)


def _try(bench: Bench, tally: Tally) -> None:
    action = bench.cast(tally.case)
    tally.refusal = tally.refusal or bench.refusal(action)
    if not tally.refusal:
        sent = bench.send(action)
        tally.calls += 1
        if sent.has_succeeded and not sent.breaches:
            tally.met += 1
        else:
            tally.first_miss = tally.first_miss or sent.fault


def outside(bench: Bench, case: Case) -> Check:
    """What Lastcall lets through must be refused by the tool itself, which may not answer alike each time."""
    for _ in range(min(bench.subject.suite.calls, OUTSIDE_REPEATS)):
        action = bench.cast(case)
        if refusal := bench.refusal(action):
            why = f"Lastcall refused it. {refusal}"
            if case.vary:
                continue
            break
        if bench.tool.service not in bench.sandboxes:
            return Check(CASES, case.name, FAILED, "It is outside the contract, but no schema or rule refuses it.")
        sent = bench.send(action)
        if sent.outcome.branch != Branch.REFUSED or sent.reply.status in NOT_LET_IN:
            unclear = f"the tool's answer was no refusal of the input. {sent.fault}"
            then = "the sandbox carried it out." if sent.has_succeeded else unclear
            opening = "It is outside the contract, but no schema or rule refuses it, and"
            return Check(CASES, case.name, FAILED, f"{opening} {then}")
        why = f"No schema or rule refuses it, but it was refused each time that it was sent. {sent.fault}"
    return Check(CASES, case.name, PASSED, why)
