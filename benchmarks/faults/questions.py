"""Why each question was put to a person, and whether the target allows it."""

from enum import StrEnum

from .histories import History, Row, moment
from .plan import Case, Fault, Kind


class Cause(StrEnum):
    NO_EVIDENCE = "no key and no lookup"
    EXPIRED_KEY = "the key expired, and there is no lookup"
    LAPSED_AND_ABSENT = "the lease lapsed, and a probe found it absent"
    CONTRADICTION = "a late reply contradicted a settlement"
    OTHER = "none of the known causes"

    @property
    def is_needed(self) -> bool:
        """Whether nothing but a person could have settled it."""
        return self in (Cause.NO_EVIDENCE, Cause.EXPIRED_KEY, Cause.LAPSED_AND_ABSENT)


def cause_of(task: Row, case: Case, history: History) -> Cause:
    if task["kind"] != "unknown":
        return Cause.CONTRADICTION if task["kind"] == "contradiction" else Cause.OTHER
    if case.kind == Kind.NEITHER:
        return Cause.NO_EVIDENCE
    if case.fault == Fault.EXPIRED_KEY:
        return Cause.EXPIRED_KEY
    asked_at = moment(task["opened_at"])
    probes = [lookup for lookup in history.lookups if moment(lookup["started_at"]) <= asked_at]
    is_unheard = any(
        moment(attempt["started_at"]) < asked_at
        and not (attempt["ended_at"] and moment(attempt["ended_at"]) < asked_at)
        for attempt in history.attempts
    )
    if probes and probes[-1]["finding"] == "absent" and is_unheard:
        return Cause.LAPSED_AND_ABSENT
    return Cause.OTHER
