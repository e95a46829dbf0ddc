"""What a run is called, and how it stands, wherever it is listed."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from approvals import access
from approvals.models import Action, Run, RunState, Task
from approvals.pages import lists
from approvals.states import UNSETTLED, Effect, Wait
from core.accounts.models import User
from core.errors import NotFound
from sagas.pivots import STANDS


@dataclass(frozen=True)
class Badge:
    label: str
    icon: str
    tone: str


BADGES: dict[str, Badge] = {
    RunState.OPEN: Badge("Open", "dot", "plain"),
    RunState.RUNNING: Badge("Running", "send", "info"),
    RunState.COMMITTED: Badge("Committed", "check", "good"),
    RunState.UNWINDING: Badge("Unwinding", "undo", "info"),
    RunState.COMPENSATED: Badge("Compensated", "undo", "plain"),
    RunState.STUCK: Badge("Stuck", "alert", "bad"),
}


def described(user: User) -> QuerySet[Any]:
    """Runs, with all that a `Heading` reads."""
    actions = Action.objects.filter(run=OuterRef("pk"))
    steps = actions.exclude(position=None, former_position=None)
    runs = access.runs(user).select_related("agent", "undoes").defer(*(f"undoes__{name}" for name in lists.HEAVY))
    return runs.annotate(
        opening=lists.opening_of("pk"),
        has_standing=Exists(steps.filter(effect__in=STANDS)),
        has_compensated=Exists(steps.filter(effect=Effect.COMPENSATED)),
        has_unsettled=Exists(actions.filter(state__in=UNSETTLED)),
        needs_decision=Exists(actions.filter(waiting_for=Wait.REVIEWER)),
        needs_answer=Exists(Task.objects.filter(run=OuterRef("pk"), closed_at=None)),
    )


def of(user: User, run_id: str) -> "Heading":
    if found := described(user).filter(pk=run_id).first():
        return Heading(found)
    raise NotFound("There is no such run.")


@dataclass(frozen=True)
class Heading:
    row: Any  # from `described`

    @property
    def run(self) -> Run:
        run: Run = self.row
        return run

    @property
    def title(self) -> str:
        run = self.run
        return f"Undo: {run.undoes.summary}" if run.undoes else lists.run_title(run, self.row.opening)

    @property
    def kind(self) -> str:
        return "Undo" if self.run.undoes_id else "Saga" if self.run.is_saga else "Run"

    @property
    def badge(self) -> Badge:
        run, row = self.run, self.row
        if row.needs_answer and run.state != RunState.STUCK:
            return Badge("Needs an answer", "question", "warn")
        # `compensated` only says that unwinding has ended. People are told what it came to.
        if run.state == RunState.COMPENSATED:
            if row.has_standing or (run.undoes and run.undoes.effect in STANDS):
                return Badge("Effects remain", "half", "warn")
            if not (run.undoes or row.has_compensated):
                return Badge("Nothing happened", "cross", "plain")
        elif run.state != RunState.STUCK:
            if row.needs_decision:
                return Badge("Needs a decision", "clock", "info")
            if not (run.is_steered or row.has_unsettled or run.is_saga):
                return Badge("All settled", "check", "plain")
        return BADGES[run.state]
