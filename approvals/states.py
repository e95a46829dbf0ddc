"""The state machine of an action."""

from django.db.models import TextChoices


class State(TextChoices):
    DENIED = "denied"
    PENDING = "pending"
    READY = "ready"
    RUNNING = "running"
    UNKNOWN = "unknown"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    PARTIAL = "partial"
    REJECTED = "rejected"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


class Effect(TextChoices):
    NONE = "none"
    APPLIED = "applied"
    UNKNOWN = "unknown"
    PARTIAL = "partial"
    COMPENSATED = "compensated"


class Wait(TextChoices):
    """What an unsettled action is waiting for."""

    BEFORE = "before", "a first look at what it would change"  # pending
    REVIEWER = "reviewer", "a reviewer"
    HOLD = "hold", "its hold to end"  # ready
    TURN = "turn", "its turn in the run"
    PAUSE = "pause", "a person to end a pause"
    WORKER = "worker", "a worker"
    RECHECK = "recheck", "a last look at what it would change"
    AGENT = "agent", "the agent"
    REPLY = "reply", "the reply"  # running
    REPORT = "report", "the agent's report"
    COMPLETION = "completion", "the destination to finish"
    PROBE = "probe", "a probe"  # unknown
    PERSON = "person", "a person"  # running (a manual tool) or unknown


class Branch(TextChoices):
    """How a call ended."""

    SUCCESS = "success"
    RETRYABLE = "retryable"
    REFUSED = "refused"
    IN_DOUBT = "in_doubt"
    ACCEPTED = "accepted"  # by the destination, which hasn't finished
    ABSENT = "absent"  # found afterwards not to have happened
    PARTIAL = "partial"


class Waiver(TextChoices):
    """A person's word that a run may go on past a settled step."""

    SKIPPED = "skipped"  # it failed, and the saga goes forward without it
    ACCEPTED = "accepted"  # its effect remains
    BY_HAND = "by_hand"  # they compensated for it themselves


class Dispute(TextChoices):
    """What a late reply has put in question, until a person looks again."""

    OUTCOME = "outcome"  # whether it took effect, and only once
    ORDER = "order"  # whether it landed on top of its own compensation


NEW = ""
UNSENT = (State.PENDING, State.READY)
UNSETTLED = (*UNSENT, State.RUNNING, State.UNKNOWN)
WITHOUT_EFFECT = (State.DENIED, State.FAILED, State.REJECTED, State.EXPIRED, State.CANCELLED)

TRANSITIONS: dict[str, set[str]] = {
    NEW: {State.DENIED, State.PENDING, State.READY, State.UNKNOWN},
    State.PENDING: {State.READY, State.DENIED, State.REJECTED, State.EXPIRED, State.CANCELLED, State.UNKNOWN},
    State.READY: {State.RUNNING, State.PENDING, State.EXPIRED, State.CANCELLED, State.UNKNOWN},
    State.RUNNING: {State.SUCCEEDED, State.FAILED, State.PARTIAL, State.READY, State.UNKNOWN},
    State.UNKNOWN: {State.SUCCEEDED, State.FAILED, State.PARTIAL, State.READY},
}
