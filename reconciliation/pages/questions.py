"""What each kind of task asks, and what follows from each answer."""

from dataclasses import dataclass

from approvals.models import Action, Task
from approvals.states import Dispute, State
from reconciliation.resolutions import Found


@dataclass(frozen=True)
class Answer:
    finding: Found
    label: str
    follows: str
    icon: str
    tone: str
    send_again: bool = False

    @property
    def name(self) -> str:
        return "send_again" if self.send_again else self.finding


@dataclass(frozen=True)
class Question:
    words: str
    answers: tuple[Answer, ...]

    def open_to(self, action: Action) -> list[Answer]:
        return [answer for answer in self.answers if not (answer.send_again and action.is_withdrawn)]

    def takes_result(self, action: Action) -> bool:
        return action.state != State.SUCCEEDED


SUCCEEDS = "It is recorded as succeeded, and nothing more is sent."
FAILS = "It is recorded as failed, with no effect. Nothing more is sent."
IS_PARTIAL = "It is recorded as partly done. What remains is for you to put right."
PARTLY = Answer("partial", "It partly happened", IS_PARTIAL, "half", "warn")
HAPPENED = Answer("applied", "It happened", SUCCEEDS, "check", "good")
SENT_AGAIN = "It goes out once more. If the first did land, it may happen twice."
RUN_GOES_ON = "The task is closed and its run goes on. The result stays withheld from the agent."

QUESTIONS: dict[str, Question] = {
    Task.Kind.UNKNOWN: Question(
        "Did this go through?",
        (
            HAPPENED,
            PARTLY,
            Answer("not_applied", "It didn't happen: fail it", FAILS, "cross", "bad"),
            Answer("not_applied", "It didn't happen: send it again", SENT_AGAIN, "send", "info", send_again=True),
        ),
    ),
    Task.Kind.MANUAL: Question(
        "Please do this by hand",
        (
            Answer("applied", "It is done", "It is recorded as succeeded, and the agent carries on.", "check", "good"),
            Answer("partial", "It is partly done", IS_PARTIAL, "half", "warn"),
            Answer("not_applied", "It won't be done", "It is recorded as failed, with no effect.", "cross", "bad"),
        ),
    ),
    Task.Kind.BROKEN: Question(
        "This went through, but its result looks wrong",
        (Answer("applied", "I have looked into it", RUN_GOES_ON, "check", "good"),),
    ),
    Task.Kind.CONTRADICTION: Question(
        "A late reply disagrees with the record. What really happened?",
        (HAPPENED, PARTLY, Answer("not_applied", "It didn't happen", FAILS, "cross", "bad")),
    ),
}
OUT_OF_ORDER = Question(
    "This may have landed after its compensation. Does its effect stand now?",
    (
        Answer("applied", "It stands", "It no longer counts as compensated, and can be undone again.", "alert", "warn"),
        Answer("not_applied", "It doesn't stand", "It stays recorded as compensated.", "check", "good"),
    ),
)


def asked_by(task: Task | None) -> Question | None:
    if task and task.kind == Task.Kind.CONTRADICTION and task.action and task.action.dispute == Dispute.ORDER:
        return OUT_OF_ORDER
    return QUESTIONS.get(task.kind if task else Task.Kind.UNKNOWN)
