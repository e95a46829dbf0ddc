from approvals.models.actions import Action, Decision, Verdict
from approvals.models.evidence import Attempt, Lookup
from approvals.models.lanes import Lane
from approvals.models.notices import Channel, Notice, SlackMember
from approvals.models.pauses import Pause
from approvals.models.runs import Run, RunState
from approvals.models.standing import Standing
from approvals.models.tasks import Task

__all__ = [
    "Action",
    "Attempt",
    "Channel",
    "Decision",
    "Lane",
    "Lookup",
    "Notice",
    "Pause",
    "Run",
    "RunState",
    "SlackMember",
    "Standing",
    "Task",
    "Verdict",
]
