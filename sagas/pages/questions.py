"""What a saga's task asks, and what follows from each answer."""

from dataclasses import dataclass, replace
from functools import cached_property

from approvals.execution.compensating import CHANGED
from approvals.models import Action, Lookup, Run, Task
from sagas import answers, compensations, undo
from sagas.answers import Answer
from sagas.pages.undoing import Shown


@dataclass(frozen=True)
class Choice:
    answer: Answer
    label: str
    follows: str
    icon: str
    tone: str

    @property
    def sends(self) -> bool:
        """Such an answer counts as an approval, so it takes a second step."""
        return self.answer in (Answer.RETRY, Answer.UNWIND)


GOES_ON = "Unwinding goes on with the earlier steps."
CHOICES = [
    Choice(Answer.RETRY, "Try it again", "It had no effect, so it is sent afresh, with your approval.", "send", "info"),
    Choice(Answer.SKIP, "Skip it", "The saga goes on without this step, and the agent is told.", "send", "warn"),
    Choice(Answer.COMMIT, "Commit it", "It takes no more steps, and all that it has done stands.", "check", "good"),
    Choice(Answer.RESUME, "Carry on", "It goes on from here, and asks before each further write.", "send", "info"),
    Choice(Answer.UNWIND, "Unwind what can be", "You see the calls, and what will remain, first.", "undo", "warn"),
    Choice(Answer.BY_HAND, "I did it by hand", f"It is recorded as compensated for. {GOES_ON}", "check", "good"),
    Choice(Answer.ACCEPT, "Accept that it remains", f"This step's effect stays. {GOES_ON}", "half", "warn"),
    Choice(
        Answer.KEEP, "Keep all that remains", "Nothing more is compensated for, and the run ends.", "cross", "plain"
    ),
]
WHEN_CHANGED = {
    Answer.RETRY: ("Restore the old value anyway", "This overwrites whatever is there now."),
    Answer.ACCEPT: ("Leave it as it is now", f"Nothing is overwritten. {GOES_ON}"),
}
WORDS: dict[str, str] = {
    Task.Kind.FORWARD: "A step failed past the point of no return. How should the saga go on?",
    Task.Kind.PIVOT: "This can't be fully unwound. Should the rest be?",
    Task.Kind.STUCK: "This step has not been compensated for. What should happen?",
    Task.Kind.IDLE: "The agent has left this saga open. Should it stand?",
    Task.Kind.RESTORED: "This run may have gone further than the backup shows. Should it carry on?",
}


@dataclass(frozen=True)
class Question:
    run: Run
    task: Task

    why_unanswerable = undo.DISPUTED

    @cached_property
    def tried(self) -> Action | None:
        """The compensation that got stuck."""
        step = self.task.action
        return compensations.latest(self.run, step) if step and self.task.kind == Task.Kind.STUCK else None

    @property
    def is_changed(self) -> bool:
        return bool(self.tried and self.tried.error and self.tried.error["code"] == CHANGED)

    @property
    def reading(self) -> Lookup | None:
        """What Lastcall found when it went to restore the old value."""
        return self.tried.lookups.filter(purpose=Lookup.Purpose.CURRENT).order_by("pk").last() if self.tried else None

    @property
    def words(self) -> str:
        return "Someone may have changed this since. Restore it anyway?" if self.is_changed else WORDS[self.task.kind]

    @cached_property
    def choices(self) -> list[Choice]:
        offered = answers.choices(self.run, self.task)
        return [self._worded(choice) for choice in CHOICES if choice.answer in offered]

    def _worded(self, choice: Choice) -> Choice:
        if not (self.is_changed and choice.answer in WHEN_CHANGED):
            return choice
        label, follows = WHEN_CHANGED[choice.answer]
        return replace(choice, label=label, follows=follows)

    @property
    def retried(self) -> Action | None:
        return self.tried or self.task.action

    @cached_property
    def unwinding(self) -> Shown | None:
        is_offered = any(choice.answer == Answer.UNWIND for choice in self.choices)
        return Shown(undo.preview_run(self.run)) if is_offered else None
