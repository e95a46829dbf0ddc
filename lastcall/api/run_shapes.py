"""What the API answers with about runs."""

from datetime import datetime
from typing import Any

from typing_extensions import TypedDict

from approvals.masking import masked
from approvals.models import RunState, Task
from catalog.compatibility.joints import Fit, Kind
from core.accounts.models import Actor, Agent
from lastcall.api import shapes
from lastcall.api.shapes import ActionShape
from sagas import answers, messages, residue
from sagas.outlook import Outlook
from sagas.overview import Overview
from sagas.plans import CheckedPlan
from sagas.undo import Preview


class OutlookShape(TypedDict):
    point_of_no_return: str | None
    can_fail_after: list[str]
    compensable_for_a_while: list[str]
    message: str


class JointShape(TypedDict):
    step: str
    kind: Kind
    fit: Fit
    message: str


class CheckShape(OutlookShape):
    joints: list[JointShape]
    needs_an_agent: list[str]


class ResidueShape(TypedDict):
    action: str
    step: str | None
    tool: str
    kind: residue.Kind
    message: str


class TaskShape(TypedDict):
    id: str
    kind: str
    action: str | None
    why: str
    answers: list[answers.Answer]


class RunShape(OutlookShape):
    id: str
    name: str
    is_saga: bool
    state: RunState
    actions: list[ActionShape]
    residue: list[ResidueShape]
    task: TaskShape | None
    digest: str | None
    created_at: datetime
    url: str


class CallShape(TypedDict):
    compensates: str
    tool: str
    arguments: dict[str, Any]
    is_asked_first: bool


class PreviewShape(TypedDict):
    calls: list[CallShape]
    remains: list[ResidueShape]
    cancels: list[str]
    settles_first: list[str]
    digest: str


def of_outlook(outlook: Outlook) -> OutlookShape:
    return {
        "point_of_no_return": outlook.pivot,
        "can_fail_after": outlook.at_risk,
        "compensable_for_a_while": outlook.limited,
        "message": outlook.message,
    }


def of_check(plan: CheckedPlan) -> CheckShape:
    joints = plan.joints.items()
    return {
        **of_outlook(plan.outlook),
        "joints": [{"step": step, "kind": one.kind, "fit": one.fit, "message": one.message} for step, one in joints],
        "needs_an_agent": [step for step, one in joints if one.kind == Kind.AGENT],
    }


def of_run(seen: Overview, *, seen_by: Actor, site: str) -> RunShape:
    """This reads the database."""
    run = seen.run
    actions = seen.actions if isinstance(seen_by, Agent) else map(masked, seen.actions)
    task = next((task for task in seen.tasks if task.kind in Task.OF_A_RUN), None)
    warning = f" {seen.outlook.message}" if run.goes_forward and run.is_saga and seen.outlook.pivot else ""
    return {
        "id": run.pk,
        "name": run.name,
        "is_saga": run.is_saga,
        "state": RunState(run.state),
        "actions": [shapes.of_action(action, seen_by=seen_by, site=site) for action in actions],
        "residue": [_of_residue(left) for left in seen.residue],
        **of_outlook(seen.outlook),
        "message": messages.for_agent(seen) + warning,
        "task": _of_task(seen, task) if task else None,
        "digest": seen.digest,
        "created_at": run.created_at,
        "url": f"{site}/runs/{run.pk}/",
    }


def _of_task(seen: Overview, task: Task) -> TaskShape:
    offered = answers.choices(seen.run, task)
    return {"id": task.pk, "kind": task.kind, "action": task.action_id, "why": task.why, "answers": offered}


def _of_residue(left: residue.Residue) -> ResidueShape:
    step = left.action
    return {
        "action": step.pk,
        "step": step.step_name or None,
        "tool": step.tool,
        "kind": left.kind,
        "message": left.message,
    }


def of_preview(preview: Preview) -> PreviewShape:
    return {
        "calls": [
            {
                "compensates": planned.step.pk,
                "tool": planned.call.tool,
                "arguments": masked(planned.call).arguments,
                "is_asked_first": planned.is_asked_first,
            }
            for planned in preview.calls
        ],
        "remains": [_of_residue(left) for left in preview.residue],
        "cancels": [step.pk for step in preview.unsent],
        "settles_first": [step.pk for step in preview.in_doubt],
        "digest": preview.digest,
    }
