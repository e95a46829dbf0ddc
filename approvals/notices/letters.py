"""What a notice says, in words that suit any channel. It is written when it is sent, so it is never stale."""

from dataclasses import dataclass, field, replace
from typing import Any

from django.conf import settings
from django.urls import reverse

from approvals.masking import masked
from approvals.models import Action, Notice, Task
from approvals.states import State, Wait
from catalog.forms.schemas import label_for
from catalog.spec.tools import Undo
from core import exactjson
from core.unseen import one_line
from core.wording import counted, moment, shortened

Topic = Notice.Topic

MOST_FIELDS, LONGEST_VALUE, LONGEST_NAME, MOST_IN_A_DIGEST = 20, 500, 100, 20
OPENINGS: dict[str, str] = {Topic.ASKED: "Approve?", Topic.REMINDER: "Still waiting:", Topic.ESCALATED: "Escalated:"}
CONSEQUENCES = {
    Undo.READ_ONLY: "It only reads.",
    Undo.REVERSIBLE: "It can be undone.",
    Undo.COMPENSABLE: "It can be compensated for afterwards, but not undone.",
    Undo.IRREVERSIBLE: "This cannot be undone.",
}
ENDINGS: dict[str, str] = {State.EXPIRED: "Expired", State.CANCELLED: "Cancelled", State.DENIED: "Denied"}


@dataclass(frozen=True)
class Part:
    heading: str
    lines: list[str]
    is_whole: bool = True


@dataclass(frozen=True)
class Letter:
    """Every piece of text is a single line, with nothing in it that can't be seen."""

    title: str
    path: str = "/"
    parts: list[Part] = field(default_factory=list)
    data: Any = None  # for programs
    is_question: bool = False
    is_irreversible: bool = False

    @property
    def url(self) -> str:
        return f"{settings.LASTCALL_URL}{self.path}"

    @property
    def is_whole(self) -> bool:
        return all(part.is_whole for part in self.parts)


def is_open(action: Action, digest: str) -> bool:
    is_asking = action.state == State.PENDING and action.waiting_for == Wait.REVIEWER
    return is_asking and action.digest == digest and not action.has_expired


def is_wanted(notice: Notice) -> bool:
    """Nobody is asked a question that has been answered in the meantime."""
    if notice.action and notice.topic in OPENINGS:
        return is_open(notice.action, notice.digest)
    return notice.task is None or notice.task.closed_at is None


def write(notice: Notice) -> Letter | None:
    if not is_wanted(notice):
        return None
    if notice.topic == Topic.DIGEST:
        return _digest(notice)
    if notice.task:
        return _task(notice, notice.task)
    if notice.action:
        return _request(notice, masked(notice.action))
    lines = [one_line(line) for line in shortened(notice.details.get("text", ""), 2000).splitlines()]
    letter = Letter(_title(notice), notice.details.get("path", "/"), [Part("", lines)] if lines else [])
    return replace(
        letter, data={"title": notice.details["title"], "text": notice.details.get("text", ""), "url": letter.url}
    )


def _title(notice: Notice) -> str:
    if task := notice.task:
        opening = "Overdue" if notice.topic == Topic.OVERDUE else task.get_kind_display()
        return one_line(f"{opening}: {task.action.summary if task.action else shortened(task.why)}")
    if action := notice.action:
        return one_line(f"{OPENINGS.get(notice.topic) or _ending(action, notice.digest) + ':'} {action.summary}")
    return one_line(shortened(notice.details["title"]))


def _ending(action: Action, digest: str) -> str:
    if action.digest != digest:
        return "Changed since"
    if action.state in ENDINGS:
        return ENDINGS[action.state]
    verdict, verb = ("reject", "Rejected") if action.state == State.REJECTED else ("approve", "Approved")
    deciders = action.decisions.filter(digest=digest, verdict=verdict).order_by("pk")
    names = ", ".join(deciders.values_list("reviewer__username", flat=True))
    return f"{verb} by {names}" if names else "No longer waiting"


def _request(notice: Notice, action: Action) -> Letter:
    principal = f" for {_quoted(action.on_behalf_of)}" if action.on_behalf_of else ""
    facts = [f"{action.agent.name} asks{principal} to call {action.tool}.", CONSEQUENCES[action.spec.undo]]
    if is_question := notice.topic in OPENINGS:
        facts += [f"It expires at {moment(action.expires_at)}."] if action.expires_at else []
    parts = [Part("", [" ".join(facts)]), _fields("What it asks for", action.arguments)]
    if action.spec.artifacts.keys() & action.arguments.keys():
        parts.append(Part("", ["It sends a file, which can be read in Lastcall."], is_whole=False))
    if action.before:
        parts.append(_fields("How things stand", action.before.get("value", action.before)))
    if is_question:
        whys = [one_line(shortened(needed["why"])) for needed in action.requirements]
        parts.append(Part("Why a person is asked", [why for why in whys if why not in facts]))
    if action.reason:
        parts.append(Part("The agent's reason, in its own unverified words", [_quoted(action.reason)]))
    letter = Letter(_title(notice), reverse("action", args=[action.pk]), [part for part in parts if part.lines])
    told = ("id", "tool", "state", "summary", "arguments", "reason", "on_behalf_of", "requirements", "expires_at")
    data = {name: getattr(action, name) for name in told}
    data |= {"agent": action.agent.name, "digest": action.digest, "url": letter.url}
    return replace(letter, data=data, is_question=is_question, is_irreversible=action.spec.undo == Undo.IRREVERSIBLE)


def _quoted(text: str) -> str:
    return one_line(shortened(exactjson.dumps(text), LONGEST_VALUE))


def _fields(heading: str, value: Any) -> Part:
    """Values are written as JSON, so that none can pass for another field or for Lastcall's own words."""
    members = list(value.items()) if isinstance(value, dict) else [("value", value)]
    pairs = [(label_for(name), exactjson.dumps(member)) for name, member in members[:MOST_FIELDS]]
    lines = [one_line(f"{shortened(name, LONGEST_NAME)}: {shortened(text, LONGEST_VALUE)}") for name, text in pairs]
    if more := len(members) - len(pairs):
        lines.append(f"… and {counted(more, 'more field')}")
    is_whole = not more and all(len(name) <= LONGEST_NAME and len(text) <= LONGEST_VALUE for name, text in pairs)
    return Part(heading, lines, is_whole)


def _task(notice: Notice, task: Task) -> Letter:
    owner = task.owner.name if task.owner else None
    lines = [
        one_line(shortened(task.why, 1000)),
        f"{owner or 'Nobody'} owns it. Its deadline is {moment(task.deadline)}.",
    ]
    letter = Letter(_title(notice), reverse("task", args=[task.pk]), [Part("", lines)])
    data = {"id": task.pk, "kind": task.kind, "why": task.why, "action": task.action_id, "run": task.run_id}
    return replace(letter, data=data | {"owner": owner, "deadline": task.deadline, "url": letter.url})


def _digest(notice: Notice) -> Letter | None:
    heavy = [f"{of}__{name}" for of in ("action", "task__action") for name in ("arguments", "before", "result")]
    rows = notice.parts.select_related("action", "task__action").defer(*heavy).order_by("pk")
    if not (wanted := list(filter(is_wanted, rows))):
        return None
    lines = [shortened(_title(one), 120) for one in wanted[:MOST_IN_A_DIGEST]]
    if more := len(wanted) - len(lines):
        lines.append(f"… and {more:,} more")
    page = "inbox" if any(one.action_id for one in wanted) else "desk"
    return Letter(f"{counted(len(wanted), 'more thing')} to look at", reverse(page), [Part("", lines)])
