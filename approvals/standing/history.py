"""What a standing approval would have covered, had it been there."""

from dataclasses import dataclass

from approvals.intake.checks import needs_a_look
from approvals.models import Action, Standing
from approvals.standing import terms
from approvals.states import State

RECENT = 500  # of all actions, and as many again of the rejected, since those matter most
LISTED = 10


@dataclass(frozen=True)
class Hindsight:
    asked: int  # recent actions of the tool that needed a person
    covered: int
    rejected: int
    edited: int
    examples: list[Action]  # the rejected first, then the edited


def of(standing: Standing) -> Hindsight:
    rows = Action.objects.filter(tool=standing.tool, compensates=None).select_related("agent").defer("result")
    rows = rows.filter(purged_at=None, held_to=None)
    if standing.agent_id:
        rows = rows.filter(agent=standing.agent_id)
    ids = rows.order_by("-pk").values_list("pk", flat=True)
    asked = covered = rejected = edited = 0
    examples: list[Action] = []
    for action in rows.filter(pk__in={*ids[:RECENT], *ids.filter(state=State.REJECTED)[:RECENT]}).iterator(50):
        if not action.requirements:
            continue
        asked += 1
        # Nobody would have been there to edit it.
        action.arguments = action.arguments if action.proposed_arguments is None else action.proposed_arguments
        action.result = None  # terms can't read it, and it would be fetched row by row
        share = None if needs_a_look(action.requirements) else terms.share(standing, action)
        if share is not None and share <= (standing.most_amount or 0):
            covered += 1
            rejected += action.state == State.REJECTED
            edited += action.proposed_arguments is not None
            examples = sorted([*examples, action], key=_weight, reverse=True)[:LISTED]
    return Hindsight(asked, covered, rejected, edited, examples)


def _weight(action: Action) -> tuple[bool, bool, str]:
    return action.state == State.REJECTED, action.proposed_arguments is not None, action.pk
