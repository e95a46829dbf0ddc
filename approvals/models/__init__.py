from approvals.models.actions import Action, Decision, Verdict
from approvals.models.artifacts import Artifact
from approvals.models.attention import Claim, Roll
from approvals.models.evidence import Attempt, Lookup
from approvals.models.health import Drop, Sample
from approvals.models.lanes import Lane
from approvals.models.notices import Channel, Notice, SlackMember
from approvals.models.owed import Abandoned, Owed
from approvals.models.pauses import Pause
from approvals.models.reservations import Reservation
from approvals.models.runs import Run, RunState
from approvals.models.standing import Standing
from approvals.models.tasks import Task
from approvals.models.understudies import Understudy
from approvals.models.violations import Violation
from approvals.models.workers import Pulse

__all__ = [
    "Abandoned",
    "Action",
    "Artifact",
    "Attempt",
    "Channel",
    "Claim",
    "Decision",
    "Drop",
    "Lane",
    "Lookup",
    "Notice",
    "Owed",
    "Pause",
    "Pulse",
    "Reservation",
    "Roll",
    "Run",
    "RunState",
    "Sample",
    "SlackMember",
    "Standing",
    "Task",
    "Understudy",
    "Verdict",
    "Violation",
]
