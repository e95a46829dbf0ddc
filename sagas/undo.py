"""A reviewer's Undo, of one action or a whole run: first a preview, then exactly what it showed."""

from dataclasses import dataclass, field

from django.utils import timezone

from approvals import access, locks
from approvals.intake import binding
from approvals.intake.checks import Ruling, asks_for_more
from approvals.models import Action, Run, RunState
from approvals.models.runs import FINISHED
from approvals.states import UNSENT, UNSETTLED, Waiver
from catalog.spec.tools import Undo
from core import exactjson, writes
from core.accounts.models import Actor, User
from core.audit.trail import record
from core.errors import Conflict
from core.wording import sentence
from sagas import compensations, pivots, unwinding
from sagas.residue import Kind, Residue

DISPUTED = "A late reply has put what happened in question. Answer that task at the desk first."


@dataclass(frozen=True)
class Planned:
    step: Action
    call: Action  # unsaved
    ruling: Ruling

    @property
    def is_asked_first(self) -> bool:
        """Whether it will wait in the inbox, rather than go on the strength of this Undo."""
        return asks_for_more(self.ruling.requirements) or compensations.is_sure_to_be_asked(self.call)


@dataclass
class Preview:
    calls: list[Planned] = field(default_factory=list)  # in the order that they will be made
    remains: list[tuple[Action, str]] = field(default_factory=list)  # with why
    unsent: list[Action] = field(default_factory=list)  # these will be cancelled
    in_doubt: list[Action] = field(default_factory=list)  # settled first, and compensated only if they happened

    @property
    def is_empty(self) -> bool:
        return not (self.calls or self.unsent or self.in_doubt)

    @property
    def residue(self) -> list[Residue]:
        """What will be left if every call succeeds."""
        seen = [planned.step for planned in self.calls if planned.step.spec.undo == Undo.COMPENSABLE]
        return [
            *(Residue(step, Kind.REMAINS, f"Its effect will remain. {why}") for step, why in self.remains),
            *(Residue(step, Kind.TRACE, "The world will have seen both it and its compensation.") for step in seen),
        ]

    @property
    def digest(self) -> str:
        return exactjson.fingerprint(
            [binding.digest(planned.step, arguments=planned.call.arguments) for planned in self.calls],  # keyed
            [step.pk for step, _ in self.remains],
            [step.pk for step in self.unsent],
            [step.pk for step in self.in_doubt],
        )


def preview_run(run: Run) -> Preview:
    unsettled = list(pivots.steps_of(run).filter(state__in=UNSETTLED).order_by("position"))
    preview = _preview(list(pivots.standing(run)))
    for step in unsettled:
        (preview.unsent if step.state in UNSENT and not step.in_doubt else preview.in_doubt).append(step)
    return preview


def preview_action(action: Action) -> Preview:
    return _preview([action] if action.effect in pivots.STANDS else [])


def _preview(standing: list[Action]) -> Preview:
    preview = Preview()
    for step in standing:
        if not (why := pivots.why_not_compensable(step)):
            call, ruling = compensations.draft(step)
            if not ruling.denial:
                preview.calls.append(Planned(step, call, ruling))
                continue
            why = f"Its compensation would be refused. {ruling.denial['message']}"
        preview.remains.append((step, why))
    return preview


def obstacle_to_run(run: Run) -> str:
    if run.unwound_at and run.state not in FINISHED:
        return "This run is already being unwound."
    if pivots.is_disputed(run):
        return DISPUTED
    if Run.objects.filter(undoes__in=pivots.steps_of(run)).exclude(state__in=FINISHED).exists():
        return "One of its actions is being undone right now. Wait for that to finish."
    return ""


def obstacle_to_action(action: Action) -> str:
    if action.undo_runs.exclude(state__in=FINISHED).exists():
        return "This is already being undone."
    if action.dispute or action.compensations.exclude(dispute="").exists():
        return DISPUTED
    if action.run and action.run.is_steered:
        return "This is a step of a run that is still under way. Undo the whole run instead."
    return ""


def undo_run(run_id: str, *, digest: str, note: str, by: Actor) -> Run:
    user = access.reviewer(by)
    with writes.writing():
        run = access.run(user, run_id, lock=True)
        if run.undoes_id:
            raise Conflict("This run is itself an Undo, and a compensation is never compensated for.")
        begin(run, _confirmed(preview_run(run), obstacle_to_run(run), digest), f"{user.name} undid it.", note, by=user)
    return run


def undo_action(action_id: str, *, digest: str, note: str, by: Actor) -> Run:
    """The compensation is made in a run of its own, which can get stuck and be answered like any other."""
    user = access.reviewer(by)
    with writes.writing():
        action = access.seen_by(user, locks.actions([action_id]).get(action_id))
        preview = _confirmed(preview_action(action), obstacle_to_action(action), digest)
        run = writes.insert(Run.saga(agent_id=action.agent_id, undoes=action))
        record("action.undo_asked", action.pk, actor=user, run=run.pk)
        begin(run, preview, f"{user.name} undid one action.", note, by=user)
    return run


def begin(run: Run, preview: Preview, why: str, note: str, *, by: User) -> None:
    """The reviewer has seen this preview, so it is their yes to its calls, and to what it says will remain."""
    for planned in preview.calls:
        writes.update(planned.step, waiver="")
    for step, _ in preview.remains:
        writes.update(step, waiver=Waiver.ACCEPTED)
    writes.update(run, undone_by=by, undone_at=timezone.now())
    if run.state != RunState.STUCK or not run.unwound_at:
        unwinding.begin(run, f"{why} {sentence(note)}".strip(), by=by)


def _confirmed(preview: Preview, obstacle: str, digest: str) -> Preview:
    if obstacle:
        raise Conflict(obstacle)
    if preview.is_empty:
        raise Conflict(
            " ".join(["There is nothing here that can be undone.", *(why for _, why in preview.remains[:1])])
        )
    if digest != preview.digest:
        raise Conflict("This has changed since the preview. Look at it again.", field="digest")
    return preview
