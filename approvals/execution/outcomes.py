"""Reading a reply: which branch an attempt took, and whether another may follow. All pure."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from django.utils.http import parse_http_date_safe

from approvals.states import Branch
from catalog.connectors.replies import Delivery, Reply
from catalog.expressions import Scope
from catalog.spec.tools import Repeat, Retry, ToolSpec
from core import exactjson
from core.wording import sentence, shortened

TRY_AGAIN = (408, 425, 429)
LONGEST_RETRY_AFTER = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Outcome:
    branch: Branch
    why: str = ""
    result: Any = None
    is_result_lost: bool = False  # it is known to have happened, but not what the reply said
    retry_after: timedelta | None = None
    send_again: bool = False  # after ABSENT
    content: list[Any] | None = None


def classify(tool: ToolSpec, reply: Reply, scope: Scope, *, is_resend: bool = False) -> Outcome:
    if reply.delivery == Delivery.UNSENT:
        return Outcome(Branch.REFUSED if reply.is_hopeless else Branch.RETRYABLE, reply.problem)
    if reply.delivery == Delivery.UNANSWERED:
        return Outcome(Branch.IN_DOUBT, reply.problem)
    branch = _by_rules(tool, reply, scope) or _by_default(tool, reply, is_resend)
    why = reply.problem if branch == Branch.SUCCESS else _describe(reply)
    return Outcome(branch, why, reply.result, retry_after=asked_wait(reply), content=reply.content)


def _by_rules(tool: ToolSpec, reply: Reply, scope: Scope) -> Branch | None:
    rules = tool.outcomes
    # Part of a body is no evidence, so rules that read it don't match.
    scope = scope.plus(result=reply.result, **reply.variables)
    matched = {
        branch
        for branch, rule in (
            (Branch.SUCCESS, rules.success_when),
            (Branch.ACCEPTED, rules.pending_when),
            (Branch.REFUSED, rules.refused_when),
            (Branch.RETRYABLE, rules.retry_when),
        )
        if rule and (reply.is_whole or not rule.mentions("result", "text")) and rule.test(scope)
    }
    if Branch.ACCEPTED in matched:
        return Branch.ACCEPTED
    if Branch.SUCCESS in matched:  # one rule says that it happened; if another says that it didn't, nobody knows
        return Branch.SUCCESS if len(matched) == 1 else Branch.IN_DOUBT
    return Branch.RETRYABLE if Branch.RETRYABLE in matched else Branch.REFUSED if matched else None


def _by_default(tool: ToolSpec, reply: Reply, is_resend: bool) -> Branch:
    if not reply.is_error:
        return Branch.IN_DOUBT if tool.outcomes.success_when or _lacks_body(tool, reply) else Branch.SUCCESS
    if reply.status is None:  # an error from a tool that isn't HTTP says nothing about its effect
        return Branch.IN_DOUBT if tool.writes else Branch.REFUSED
    is_in_flight = reply.status == 409 and is_resend and tool.repeat == Repeat.WITH_KEY
    if reply.status in TRY_AGAIN or is_in_flight or reply.is_token_stale:
        return Branch.RETRYABLE
    return Branch.REFUSED if 400 <= reply.status < 500 else Branch.IN_DOUBT


def _lacks_body(tool: ToolSpec, reply: Reply) -> bool:
    """A 2xx with part of a body shows that a write happened, unless the body is where this tool says otherwise."""
    rules = (tool.outcomes.pending_when, tool.outcomes.refused_when, tool.outcomes.retry_when)
    return not reply.is_whole and (not tool.writes or any(rule and rule.mentions("result", "text") for rule in rules))


def _describe(reply: Reply) -> str:
    said = shortened(exactjson.storable(" ".join(reply.text[:2000].split())))
    opening = f"The destination answered {reply.status}" if reply.status else "The tool answered"
    return f"{sentence(f'{opening}: {said}' if said else opening)} {reply.problem}".strip()


def asked_wait(reply: Reply) -> timedelta | None:
    given = reply.headers.get("retry-after", "").strip()
    if given.isascii() and given.isdigit():
        seconds = float(given)
    elif given and (at := parse_http_date_safe(given)):
        seconds = max(0, at - timezone.now().timestamp())
    else:
        return None
    return timedelta(seconds=min(seconds, LONGEST_RETRY_AFTER.total_seconds()))


def backoff(policy: Retry, tries: int) -> timedelta:
    """Doubling, with jitter so that what failed together isn't retried together."""
    seconds = min(policy.first_delay.total_seconds() * 2 ** min(tries - 1, 40), policy.max_delay.total_seconds())
    return timedelta(seconds=seconds * random.uniform(0.5, 1))


def may_repeat(tool: ToolSpec, first_sent: datetime | None, at: datetime) -> bool:
    """Whether a call that may already have taken effect can be sent again at this time."""
    if tool.repeat != Repeat.WITH_KEY:
        return tool.repeat == Repeat.SAFE
    if not (tool.key and tool.key.kept_for and first_sent):
        return False
    lands_by = at + tool.timeout + (tool.reconcile.settles_within or timedelta())
    return lands_by <= first_sent + tool.key.kept_for
