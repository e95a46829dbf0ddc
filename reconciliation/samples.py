"""A verdict on a sampled result."""

from django.db.models import QuerySet
from django.utils import timezone

from approvals import access, violations
from approvals.health import drops
from approvals.models import Sample, Violation
from approvals.violations import Breach
from core import exactjson, writes
from core.accounts.models import Actor
from core.audit.trail import record
from core.errors import Conflict, NotFound
from core.wording import sentence, shortened

LONGEST_NOTE = 2000


def waiting(actor: Actor) -> QuerySet[Sample]:
    """Those that are for a person."""
    access.person(actor)
    return Sample.objects.filter(due_at=None, judged_at=None)


def judge(sample_id: str, *, passed: bool, note: str = "", by: Actor) -> None:
    user = access.reviewer(by)
    with writes.writing():
        if not (sample := Sample.objects.select_for_update(no_key=True).filter(pk=sample_id).first()):
            raise NotFound("There is no such sample.")
        if sample.judged_at:
            raise Conflict(f"This sample has already been judged, by {sample.judged_by}.")
        conclude(sample, passed=passed, note=note, by=user)


def conclude(sample: Sample, *, passed: bool, note: str, by: Actor) -> None:
    """The sample must be locked."""
    note = shortened(exactjson.storable(note.strip()), LONGEST_NOTE)
    writes.update(
        sample, due_at=None, calling=None, passed=passed, judged_at=timezone.now(), judged_by=by.name, note=note
    )
    record("sample.passed" if passed else "sample.failed", sample.pk, actor=by, action=sample.action_id)
    if not passed:
        message = f"Judged by {by.name} not to hold: {sentence(sample.clause)} {note}".strip()
        violations.record(sample.action, [Breach(Violation.Kind.SAMPLED, sample.clause, message)])
        drops.after_failure(sample.version_id, sample.clause)
