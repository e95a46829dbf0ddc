"""Testing the five answers: send twice under one key, probe, compensate."""

import json
from collections.abc import Callable, Iterator
from copy import copy
from datetime import timedelta
from typing import Any

from approvals.execution.compensating import why_too_late
from approvals.models import Action, Understudy
from approvals.models.actions import new_key
from approvals.states import Branch
from catalog.expressions import ExpressionError
from catalog.spec.cases import Case
from catalog.spec.tools import Repeat
from core import exactjson
from core.fields import new_id
from core.wording import sentence, span
from reconciliation import findings
from reconciliation.trials.bench import LONGEST_WAIT, Bench, NoSandbox, Sent
from reconciliation.trials.checks import FAILED, PASSED, REHEARSAL, UNCHECKED, Check

Verdict = tuple[str, str]

TRIES = 5  # for a first call that works, since a tool may be allowed to miss now and then
USUAL_PATIENCE = timedelta(seconds=5)
SAY_HOW = "Set `effect_id` in its tests to the part of a result that names the effect."

NOT_THERE = "The probe, with nothing sent"
SEEN = "The probe, after sending"
REPEATED = "Sending it twice"
COMPENSATED = "The compensation"


def rehearse(bench: Bench) -> Iterator[Check]:
    tool, rules = bench.tool, bench.tool.reconcile
    has_probe = bool(rules.applied_when or rules.absent_when)
    if not tool.writes:
        return
    if not (has_probe or tool.compensation or tool.repeat != Repeat.UNSAFE):
        why = "It is never sent again, probed or compensated, so there is nothing to rehearse."
        yield Check(REHEARSAL, "The five answers", UNCHECKED, why)
        return
    why = "It needs a case inside the contract."
    for case in (bench.subject.suite.inside * TRIES)[:TRIES]:
        action = bench.cast(case)
        if why := bench.refusal(action):
            continue
        unsent = _checked(NOT_THERE, _before_sending, bench, action, case) if has_probe else None
        first = bench.send(action)
        if first.has_succeeded:
            yield from _after_sending(bench, first, unsent)
            return
        why = f"No call of it succeeded. {first.fault}"
    yield Check(REHEARSAL, "The five answers", UNCHECKED, why)


def _after_sending(bench: Bench, first: Sent, unsent: Check | None) -> Iterator[Check]:
    is_seen = False
    if unsent:
        seen = _checked(SEEN, _sees_it, bench, first)
        is_seen = seen.result == PASSED
        by_key = findings.uses_key(bench.tool, bench.tool.reconcile.applied_when)
        if is_seen and by_key and unsent.result != FAILED:
            # An empty sandbox would hide a probe that takes anyone's effect for its own.
            stranger = _checked(NOT_THERE, _under_another_key, bench, first)
            unsent = stranger if stranger.result == FAILED else unsent
        elif is_seen and unsent.result != PASSED:
            seen = seen._replace(result=UNCHECKED, why="It shows the effect, but didn't show it absent beforehand.")
        yield from (unsent, seen)
    if bench.tool.repeat != Repeat.UNSAFE:
        yield _checked(REPEATED, _repeats_safely, bench, first, is_seen)
    if bench.tool.compensation:
        yield _checked(COMPENSATED, _compensates, bench, first)


def _checked(name: str, judge: Callable[..., Verdict], *given: Any) -> Check:
    try:
        return Check(REHEARSAL, name, *judge(*given))
    except NoSandbox as missing:
        return Check(REHEARSAL, name, UNCHECKED, str(missing))


def _before_sending(bench: Bench, action: Action, case: Case) -> Verdict:
    rules = bench.tool.reconcile
    found, _ = bench.probe(action)
    if found.seen == findings.APPLIED:
        read = filter(None, (rules.applied_when, rules.probe.arguments if rules.probe else None))
        by_arguments = any(expression.mentions("args") for expression in read)
        if by_arguments and not (case.vary or findings.uses_key(bench.tool, rules.applied_when)):
            why = "Before sending, it found an effect that an earlier run may have left."
            return UNCHECKED, f"{why} Have the probe use action.key, or give the case a `vary`."
        return FAILED, "Before anything was sent, it said that the call had taken effect."
    if found.seen == findings.ABSENT or not rules.absent_when:
        return PASSED, "Before the call was sent, it found nothing."
    return UNCHECKED, f"Before the call was sent, it didn't show it absent. {found.why}"


def _reply_lost(sent: Sent) -> Action:
    """The action as a probe would meet it: with no result, unless the reply only said that it was accepted."""
    action = copy(sent.action)
    action.result = sent.reply.result if action.spec.outcomes.pending_when else None
    return action


def _sees_it(bench: Bench, first: Sent) -> Verdict:
    rules = bench.tool.reconcile
    patience = USUAL_PATIENCE if rules.settles_within is None else rules.settles_within
    found, reading = bench.watch(_reply_lost(first), patience)
    if found.seen == findings.APPLIED:
        return PASSED, "With the reply set aside, it found the effect."
    if not reading.is_possible:
        return FAILED, f"It can't be made when the reply is lost. {found.why}"
    if not rules.applied_when and not found.seen:
        return UNCHECKED, "It didn't say that the effect was absent, but it has no `applied_when` to show it."
    if patience > LONGEST_WAIT:
        return UNCHECKED, f"It hadn't shown the effect after {span(LONGEST_WAIT)}, and a rehearsal waits no longer."
    said = "It said that the effect was absent." if found.seen else found.why
    return FAILED, f"The call succeeded, but {span(patience)} later the probe couldn't see it. {said}"


def _with_another_key(action: Action) -> Action:
    other = copy(action)
    other.pk, other.key, other.sent_at, other.result = new_id("act"), new_key(), None, None
    return other


def _under_another_key(bench: Bench, first: Sent) -> Verdict:
    if bench.probe(_with_another_key(first.action))[0].seen == findings.APPLIED:
        return FAILED, "Asked about a call that was never sent, it took another call's effect for that one's."
    return PASSED, ""


def _repeats_safely(bench: Bench, first: Sent, is_seen: bool) -> Verdict:
    is_keyed = bench.tool.repeat == Repeat.WITH_KEY
    blame = "The destination ignores the key" if is_keyed else "It isn't safe to repeat"
    shown = _traces(bench, first) if is_seen else 0
    second = bench.send(copy(first.action), again=first.request)
    if shown and _traces(bench, first) > shown:
        return FAILED, f"{blame}: after the same request was sent again, the probe showed a second effect."
    if second.outcome.branch not in (Branch.SUCCESS, Branch.REFUSED) and second.reply.status != 409:
        return UNCHECKED, f"The second sending had no clear outcome. {second.fault}"
    effect, is_named = _effect_of(bench, first)
    if second.has_succeeded and _effect_of(bench, second)[0] != effect:
        if is_named:
            return FAILED, f"{blame}: the same request, sent again, made a second effect."
        if is_keyed:
            why = "The same request under the same key got another reply, so the destination seems to ignore the key."
            return FAILED, f"{why} If its replies always differ: {SAY_HOW}"
    elif not is_keyed and (is_named or not second.has_succeeded):
        return PASSED, "Sent again, it gave the same effect." if second.has_succeeded else "The repeat was refused."
    elif is_keyed and _differs_by_key(bench, first, effect):
        repeat = "gave the same effect" if second.has_succeeded else "was refused"
        return PASSED, f"Under the same key it {repeat}, and under another key it made a new one."
    return UNCHECKED, f"Its replies don't show whether there was one effect or two. {SAY_HOW}"


def _differs_by_key(bench: Bench, first: Sent, effect: str) -> bool:
    """Equal replies show nothing if every call gets that reply."""
    control = _with_another_key(first.action)
    control.before = None
    if bench.refusal(control):
        return False
    sent = bench.send(control)
    # A reply that only echoes its key would differ too.
    return sent.has_succeeded and _effect_of(bench, sent)[0].replace(control.key, first.action.key) != effect


def _effect_of(bench: Bench, sent: Sent) -> tuple[str, bool]:
    """What tells this call's effect from another's, and whether that is a name for it or just the whole result."""
    result, wanted = sent.outcome.result, bench.tool.compensation
    undone_by = wanted.arguments if wanted and wanted.arguments and wanted.arguments.mentions("result") else None
    chosen = bench.subject.suite.effect_id
    try:
        if not chosen and isinstance(result, dict) and "id" in result:
            return exactjson.dumps(result["id"]), True
        if naming := chosen or undone_by:
            return exactjson.dumps(naming.value(sent.action.scope())), True
    except ExpressionError:
        pass
    return json.dumps(exactjson.plain(result), sort_keys=True), False


def _traces(bench: Bench, first: Sent) -> int:
    """How often the probe's listing names this call's key."""
    _, reading = bench.probe(_reply_lost(first))
    return reading.reply.text.count(first.action.key)


def _compensates(bench: Bench, first: Sent) -> Verdict:
    wanted = bench.tool.compensation
    assert wanted is not None
    if too_late := why_too_late(first.action):
        return UNCHECKED, too_late
    try:
        arguments = wanted.arguments.mapping(first.action.scope()) if wanted.arguments else {}
    except ExpressionError as failure:
        return FAILED, sentence(f"The arguments for {wanted.tool} can't be worked out: {failure}")
    compensation = Understudy.of(bench.subject.specs[wanted.tool], arguments)
    if refusal := bench.refusal(compensation):
        return FAILED, f"{wanted.tool} would be refused. {refusal}"
    sent = bench.send(compensation)
    if sent.has_succeeded and not sent.breaches:
        return PASSED, f"{wanted.tool} succeeded."
    return FAILED, f"{wanted.tool} didn't work. {sent.fault}"
