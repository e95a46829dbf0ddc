"""Deciding a plan as one."""

from approvals import access
from approvals.decisions import verdicts
from approvals.models import Run, Verdict
from core import writes
from core.accounts.models import Actor
from core.errors import Conflict, granted
from sagas import overview


def decide(run_id: str, verdict: Verdict, *, digest: str, note: str = "", may_resubmit: bool = False, by: Actor) -> Run:
    """One decision on every step that awaits one. It is recorded on all of them or on none."""
    user = access.reviewer(by)
    with writes.writing():
        seen = overview.of(access.run(user, run_id, lock=True))
        if digest != seen.digest:
            raise Conflict("This has changed since you saw it. Look at it again.", field="digest")
        cast = [verdicts.Vote(action.pk, verdict, action.digest, note, may_resubmit) for action in seen.undecided]
        for answer in verdicts.decide([(user, vote) for vote in cast]):
            granted(answer)
    return seen.run
