"""The pause switch. What it covers is still proposed and decided, but waits to be sent."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from approvals import access
from approvals.models import Action, Pause
from approvals.moves import keep_waiting
from approvals.states import State, Wait
from catalog.models import Service, Tool
from core import writes
from core.accounts import names
from core.accounts.models import Actor, Agent, User
from core.audit.trail import record
from core.errors import NotFound
from core.prepared import prepared
from core.wording import suggestion

Scope = Pause.Scope
Key = tuple[str, str]

NAMED: dict[str, type[Service | Tool | Agent]] = {Scope.SERVICE: Service, Scope.TOOL: Tool, Scope.AGENT: Agent}
LOOK_AGAIN = timedelta(minutes=1)  # for an action that was being put aside just as its pause ended


def pause(scope: Scope, name: str = "", *, why: str = "", by: Actor) -> None:
    access.ensure_may_pause(by)
    with writes.writing():
        subject = _ref(scope, name)
        about = {"why": why, "paused_by": by.name, "user": by if isinstance(by, User) else None}
        if Pause.objects.get_or_create(scope=scope, name=name, defaults=about)[1]:
            record("pause.began", subject, actor=by, name=name)


def resume(scope: Scope, name: str = "", *, by: Actor) -> None:
    with writes.writing():
        if name:
            names.ensure_valid(name)
        found = Pause.objects.select_for_update().filter(scope=scope, name=name).first()
        # A tool that was only a draft may have been discarded since it was paused.
        is_gone = found and scope == Scope.TOOL and not Tool.objects.filter(name=name).exists()
        subject = "catalog" if is_gone else _ref(scope, name)
        if not found:
            raise NotFound(f"There is no pause on {Pause(scope=scope, name=name).subject}.")
        access.ensure_may_resume(by, found)
        found.delete()
        record("pause.ended", subject, actor=by, name=name)
        # Each is cleared afresh, so one that another pause covers goes back to waiting.
        free = waiting().select_for_update(skip_locked=True, no_key=True)
        Action.objects.filter(pk__in=free.values("pk")).update(due_at=timezone.now())
        writes.wakeup().work_is_due = True


def waiting() -> QuerySet[Action]:
    return Action.objects.filter(state=State.READY, waiting_for=Wait.PAUSE)


@prepared
def in_force() -> QuerySet[Pause, Key]:
    return Pause.objects.values_list("scope", "name")


def covers(paused: Collection[Key], action: Action, service: Service, agent: Agent) -> bool:
    keys = [(Scope.EVERYTHING, ""), (Scope.SERVICE, service.name), (Scope.TOOL, action.tool)]
    if not action.compensates_id:  # pausing an agent must not stop people from undoing what it did
        keys.append((Scope.AGENT, agent.name))
    return any(key in paused for key in keys)


def put_aside(action: Action) -> None:
    keep_waiting(action, waiting_for=Wait.PAUSE, due_at=min(action.waits_until, timezone.now() + LOOK_AGAIN))


def _ref(scope: Scope, name: str) -> str:
    if scope == Scope.EVERYTHING and not name:
        return scope
    names.ensure_valid(name)
    rows = NAMED[scope].objects if scope in NAMED else Agent.objects.none()
    if found := rows.filter(name=name).first():
        return found.ref
    raise NotFound(f"There is no {scope} named {name}.{suggestion(name, rows.values_list('name', flat=True))}")
