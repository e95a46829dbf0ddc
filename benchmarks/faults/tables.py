"""The results, as Markdown."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from .chaos import TAKEOVER
from .grader import Violation
from .plan import Fault, Kind
from .questions import Cause
from .saga_grader import ENDINGS
from .trial import SagaRecord, Trial

KINDS = {
    Kind.KEYS: "honours keys",
    Kind.LOOKUP: "has a lookup",
    Kind.PAGED: "has a lagging, paged lookup",
    Kind.NEITHER: "has neither",
}

Grades = Mapping[str, Mapping[Violation, Sequence[int]]]


def render(mode: str, seed: int, trial: Trial, baselines: Grades) -> str:
    states = ", ".join(f"{count:,} {state}" for state, count in Counter(trial.states).most_common())
    strikes = ", ".join(f"{incident} {count}" for incident, count in trial.strikes.items())
    return "\n\n".join(
        [
            f"## {mode.capitalize()} mode",
            f"{sum(trial.states.values()):,} actions in {trial.seconds:.0f} s, with seed {seed}: {states}. "
            "Those pending were never decided on, as planned.",
            _grades({"Lastcall": trial.violations, **baselines}),
            "### Questions to people",
            f"Faulted actions include {trial.bystanders:,} bystanders, which an incident or the load troubled.",
            _rates(trial),
            _causes(trial),
            "### Faults",
            _faults(trial),
            f"Incidents: {strikes}. Requests that the destination was too busy to admit: {trial.turned_away:,}. "
            f"Freezes in which no other worker could take over within {TAKEOVER} s: {len(trial.hold_ups)}.",
            *(_sagas(trial) if trial.sagas else ()),
        ]
    )


def _grades(grades: Grades) -> str:
    rows = ([name, *(len(found[violation]) for violation in Violation)] for name, found in grades.items())
    return _table(["", *Violation], rows)


def _rates(trial: Trial) -> str:
    expired = trial.happened.get(Fault.EXPIRED_KEY, 0)
    groups = [(KINDS[kind], kind, False, trial.faulted.get(kind, 0)) for kind in Kind]
    groups[:1] = [
        (KINDS[Kind.KEYS], Kind.KEYS, False, trial.faulted.get(Kind.KEYS, 0) - expired),
        ("honours keys, but this one expired", Kind.KEYS, True, expired),
    ]
    rows = []
    for name, kind, is_expired, faulted in groups:
        asked = [q for q in trial.questions if q.kind == kind and (q.fault == Fault.EXPIRED_KEY) == is_expired]
        rate = f"{100 * len(asked) / faulted:.1f}" if faulted else "-"
        rows.append([name, faulted, len(asked), rate, sum(not question.cause.is_needed for question in asked)])
    return _table(["destination", "faulted actions", "questions", "for each 100", "needless"], rows)


def _causes(trial: Trial) -> str:
    asked = Counter((question.kind, question.cause) for question in trial.questions)
    withdrawn = Counter((question.kind, question.cause) for question in trial.questions if not question.was_answered)
    rows = (
        [KINDS[kind], cause, asked[kind, cause], withdrawn[kind, cause], "yes" if cause.is_needed else "no"]
        for kind in Kind
        for cause in Cause
        if asked[kind, cause]
    )
    return _table(["destination", "cause", "questions", "closed by later evidence", "needs a person"], rows)


def _faults(trial: Trial) -> str:
    asked = Counter(question.fault for question in trial.questions)
    rows = [
        [fault, trial.planned[fault], trial.happened.get(fault, 0), trial.lapsed.get(fault, 0), asked[fault]]
        for fault in Fault
        if fault in trial.planned
    ]
    rows.append(["none planned", "-", "-", trial.lapsed.get(None, 0), asked[None]])
    return _table(["fault", "planned", "happened", "with a lapsed lease", "questions"], rows)


def _sagas(trial: Trial) -> list[str]:
    def row(name: str, sagas: list[SagaRecord]) -> list[object]:
        states = Counter(saga.state for saga in sagas)
        struck, compensations = sum(saga.has_happened for saga in sagas), sum(saga.compensations for saga in sagas)
        return [name, len(sagas), struck, *(states[state] for state in ENDINGS), compensations]

    positions = dict.fromkeys(saga.position for saga in trial.sagas)
    rows = [row(at, [saga for saga in trial.sagas if saga.position == at]) for at in positions]
    return [
        "### Sagas",
        _table(["violation", "sagas"], ([name, len(found)] for name, found in trial.saga_violations.items())),
        _table(["fault in", "sagas", "fault happened", *ENDINGS, "compensations"], [*rows, row("all", trial.sagas)]),
    ]


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = ([f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *cells])
