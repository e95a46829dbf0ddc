"""A run as the API and the pages show it."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q, QuerySet

from approvals import access
from approvals.models import Action, Run, RunState, Task
from approvals.models.runs import FINISHED
from approvals.states import UNSETTLED, State, Wait
from catalog.models import spec_of
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.accounts.models import Actor
from core.prepared import prepared
from sagas import outlook, residue
from sagas.outlook import Outlook
from sagas.residue import Residue


@dataclass(frozen=True)
class Slot:
    """A position in a run. A step of a plan has no action until its arguments are known."""

    name: str
    tool: ToolSpec
    action: Action | None


@dataclass(frozen=True)
class Overview:
    run: Run
    actions: list[Action]  # its steps in order, then whatever else: reads, earlier tries, compensations
    slots: list[Slot]
    tasks: list[Task]  # the open ones

    @cached_property
    def outlook(self) -> Outlook:
        return outlook.of([(slot.name, slot.tool) for slot in self.slots])

    @cached_property
    def residue(self) -> list[Residue]:
        steps = [slot.action for slot in self.slots if slot.action]
        replaced = [action for action in self.actions if action.former_position]
        found = residue.of([*steps, *replaced], [action for action in self.actions if action.compensates_id])
        return found if self.run.unwound_at else [left for left in found if left.kind == residue.Kind.TRACE]

    @property
    def undecided(self) -> list[Action]:
        return [action for action in self.actions if action.waiting_for == Wait.REVIEWER]

    @property
    def digest(self) -> str | None:
        """Covers all that awaits a reviewer, so that a plan can be decided as one."""
        return exactjson.fingerprint([action.digest for action in self.undecided]) if self.undecided else None


def needs_no_waiting(run: Run) -> bool:
    """It has ended, a person has to settle something, or it is the agent's move."""
    if run.state in (*FINISHED, RunState.STUCK) or _awaiting_others(run.pk):
        return True
    if run.state != RunState.OPEN:
        return False
    about_to_unwind = Q(position__isnull=False, waiver="") & ~Q(state=State.SUCCEEDED) if run.is_saga else Q()
    return not run.actions.filter(Q(state__in=UNSETTLED) | about_to_unwind).exists()


@prepared
def _awaiting_others(run_id: str) -> QuerySet[Task, tuple[str]]:
    """What a person has to settle, and what the agent has to run. A waiting request asks after every step."""
    asked = Task.objects.filter(run=run_id, kind__in=(Task.Kind.UNKNOWN, Task.Kind.CONTRADICTION), closed_at=None)
    offered = Action.objects.filter(run=run_id, waiting_for=Wait.AGENT)
    return asked.values_list("pk").union(offered.values_list("pk"), all=True)[:1]


def read(actor: Actor, reference: str) -> Overview:
    return of(access.run(actor, reference))


def of(run: Run) -> Overview:
    actions = sorted(run.actions.all(), key=lambda action: (action.position is None, action.position or 0, action.pk))
    steps = [run.undoes] if run.undoes else [action for action in actions if action.position]
    slots = {
        step.position or 0: Slot(step.step_name or step.tool, step.spec, step) for step in steps if step.version_id
    }
    for position, name, version_id in run.steps.values_list("position", "name", "version_id"):
        if position not in slots:
            denied = next((step for step in steps if step.position == position), None)
            slots[position] = Slot(name, spec_of(version_id), denied)
    return Overview(run, actions, [slots[at] for at in sorted(slots)], list(run.tasks.filter(closed_at=None)))
