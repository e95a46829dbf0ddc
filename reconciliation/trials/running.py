"""A whole test run, from its first call to its verdict. The worker and the command line both come here."""

import logging
from collections.abc import Callable
from datetime import timedelta

from catalog.changes.plans import Plan
from catalog.contracts import subjects, trials
from catalog.contracts.subjects import Subject
from catalog.masking import MASK
from catalog.models import Trial
from core import exactjson
from core.accounts.models import WORKER
from core.errors import Invalid
from reconciliation.trials import bench, checks, rehearsal, repeats
from reconciliation.trials.bench import Bench, BrokenInvariant, Halt
from reconciliation.trials.checks import CONTRACT, FAILED, PASSED, Check

State = Trial.State

log = logging.getLogger(__name__)


def run(trial: Trial, plan: Plan, *, pulse: Callable[[Trial], None]) -> Trial:
    """`plan` holds any services that aren't saved yet. `pulse` hears of progress, and may raise `Halt`."""
    subject = Subject(**trial.subject)
    found: list[Check] = []
    state, why = State.STOPPED, trials.INTERRUPTED

    def hold(needs: timedelta) -> None:
        pulse(trial)
        if not trials.renew(trial, needs):
            raise Halt("It was stopped.")

    def step() -> None:
        trial.done += 1
        pulse(trial)

    try:
        suite = subject.suite
        trial.total = len(suite.outside) + 1 + suite.repeats * len(suite.inside)
        _ensure_unmasked(subject)
        with bench.opened(subject, subjects.sandboxes_for(subject, plan), hold) as opened:
            _try_all(opened, found, step)
        state, why = State.PASSED, ""
    except BrokenInvariant as broken:
        found.insert(0, Check(CONTRACT, "Invariants", FAILED, f"{broken} The run ended there."))
    except (Halt, Invalid) as halt:
        why = str(halt)
    except Exception as error:
        log.exception("A test run failed.")
        why = f"Lastcall failed while running it ({type(error).__name__}). Its log says more."
    finally:
        _conclude(trial, state, why, found)
    return trial


def _try_all(opened: Bench, found: list[Check], step: Callable[[], None]) -> None:
    suite = opened.subject.suite
    for case in suite.outside:
        found.append(repeats.outside(opened, case))
        step()
    # Before the repeats, which may use up what the sandbox has, or bury the effect in a long listing.
    found += rehearsal.rehearse(opened)
    step()
    found[:0] = repeats.inside(opened, step)
    if opened.tool.invariants and suite.inside:
        found.insert(0, Check(CONTRACT, "Invariants", PASSED, "None was broken."))


def _ensure_unmasked(subject: Subject) -> None:
    for case in subject.suite.cases:
        if MASK in exactjson.dumps(case.arguments):
            raise Halt(f"The case {case.name} has {MASK} where a secret was left out. Put a test value there.")


def _conclude(trial: Trial, state: State, why: str, found: list[Check]) -> None:
    """A failure stands even if the run was cut short after it."""
    stored = [check._replace(why=exactjson.storable(check.why))._asdict() for check in found]
    rehearsed = checks.rehearsal(found)
    if state == State.STOPPED and rehearsed != Trial.Rehearsal.FAILED:
        rehearsed = ""
    if failure := next((check for check in found if check.result == FAILED), None):
        state, why = State.FAILED, f"{failure.name}: {failure.why}"
    findings = {"checks": stored, "rehearsal": rehearsed, "done": trial.done, "total": trial.total}
    trials.end(trial, state, exactjson.storable(why), by=WORKER, **findings)
    trial.refresh_from_db()
