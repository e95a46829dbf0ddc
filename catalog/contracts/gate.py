"""A tool that has cases is published only after a passing run of that very tool with those very cases."""

from collections.abc import Sequence
from dataclasses import dataclass

from catalog.changes.plans import Plan, listed
from catalog.contracts import subjects
from catalog.contracts.subjects import Subject
from catalog.models import Trial
from catalog.schemas import Problem
from core.errors import Conflict


@dataclass(frozen=True)
class Standing:
    subject: Subject
    latest: Trial | None
    judged: Trial | None  # the last to reach a verdict, so a failure overrides an earlier pass

    @property
    def has_passed(self) -> bool:
        return self.judged is not None and self.judged.state == Trial.State.PASSED

    @property
    def why(self) -> str:
        if self.latest and not self.latest.ended_at:
            return "Its tests are running."
        if self.judged:
            return "Its tests passed." if self.has_passed else f"Its tests failed. {self.judged.why}"
        if self.latest:
            return f"Its last test run didn't finish. {self.latest.why}"
        return "It hasn't been tested as it now is, with the cases that it now has."


def standings(asked: Sequence[Subject]) -> list[Standing]:
    trials = list(Trial.objects.filter(digest__in=[one.digest for one in asked]).defer("subject", "checks"))
    latest = {trial.digest: trial for trial in sorted(trials, key=lambda trial: trial.pk)}
    ended = sorted((trial for trial in trials if trial.has_verdict), key=lambda trial: (trial.ended_at, trial.pk))
    judged = {trial.digest: trial for trial in ended}
    return [Standing(one, latest.get(one.digest), judged.get(one.digest)) for one in asked]


def held_back(plan: Plan) -> list[Standing]:
    changed = subjects.with_cases(plan, {change.tool.name for change in plan.tools})
    return [standing for standing in standings(changed) if not standing.has_passed]


def ensure_passed(plan: Plan) -> None:
    if held := [(f"tool {standing.subject.name}", Problem("", standing.why)) for standing in held_back(plan)]:
        raise Conflict(
            "A tool that has cases must pass them first, so nothing was published. "
            f"Run the tests from its page, or with `lastcall catalog test`.\n{listed(held)}"
        )
