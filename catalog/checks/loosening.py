"""The ways in which a change lets more happen, or lets it happen with less of a person's say.

Whether one rule is weaker than another can't be told in general, so a change counts unless it provably tightens.
"""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from catalog.checks import sampling
from catalog.compatibility import implication
from catalog.masking import marked_places
from catalog.schemas import Schema
from catalog.spec.tools import ApprovalRule, PointOfNoReturn, Repeat, Risk, ToolSpec, Undo

NO_LIMIT = PointOfNoReturn()
UNDO = {
    Undo.READ_ONLY: "It is said to change nothing, so it can run unattended and be repeated freely.",
    Undo.REVERSIBLE: "It is said to be reversible, so it can run without a person's yes.",
    Undo.COMPENSABLE: "It is said to be compensable, so a saga counts on making up for it.",
}
REPEAT = {
    Repeat.SAFE: "It is said to be safe to repeat, so a call in doubt is sent again.",
    Repeat.WITH_KEY: "It is said to honour a key, so a call in doubt is sent again under that key.",
}
WHAT_IS_CALLED = ("service", "request", "remote_name", "fixed", "from_service", "encoding")


def of_tool(old: ToolSpec | None, new: ToolSpec) -> list[str]:
    """A new tool is held against one that says nothing, or a looser copy would be a way round the second maintainer."""
    before = old or ToolSpec(name=new.name, service=new.service)
    found = [*_of_answers(before, new), *_of_approval(before, new)]
    if new.writes:
        found += [*_of_evidence(before, new), *_of_repeats(before, new)]
    return [*found, *_of_contract(old, new), *_of_recovery(old, new), *sampling.loosened(old, new)] if old else found


def of_old_major(current: ToolSpec, old: ToolSpec) -> list[str]:
    """How an earlier major is laxer, apart from its own shape and from the rules that each pinned call is held to."""
    held = ("preconditions", "risk", "identity")
    own = ("input_schema", "output_schema", "request", "remote_name", "encoding")
    changes = {key: getattr(current, key) for key in (*held, *own)}
    changes["approval"] = old.approval.model_copy(update={"rules": current.approval.rules})
    probe = _reshaped(old.reconcile.probe, current.reconcile.probe)
    changes["reconcile"] = old.reconcile.model_copy(update={"probe": probe})
    changes |= {key: _reshaped(getattr(old, key), getattr(current, key)) for key in ("before", "compensation")}
    shown = ["A field isn't marked secret, so it may be shown."] if _secrets(current) - _secrets(old) else []
    return [*of_tool(current, old.model_copy(update=changes)), *shown]


def _reshaped(old: Any, current: Any) -> Any:
    return old.model_copy(update={"arguments": current.arguments}) if old and current else old


def _of_answers(old: ToolSpec, new: ToolSpec) -> Iterator[str]:
    if list(Undo).index(new.undo) < list(Undo).index(old.undo):
        yield UNDO[new.undo]
    was_repeated = old.repeat if old.writes else Repeat.UNSAFE
    if new.writes and list(Repeat).index(new.repeat) < list(Repeat).index(was_repeated):
        yield REPEAT[new.repeat]
    if old.repeat == new.repeat == Repeat.WITH_KEY and old.key and new.key:
        if (old.key.header, old.key.argument) != (new.key.header, new.key.argument):
            yield "The key is sent in another place."
        if _is_longer(new.key.kept_for, old.key.kept_for):
            yield "The key is trusted for longer."


def _of_approval(old: ToolSpec, new: ToolSpec) -> Iterator[str]:
    if old.risk == Risk.HIGH and new.risk != Risk.HIGH:
        yield "Its risk is no longer high, which always asked a person."
    for rule in old.approval.rules:
        if not any(_asks_as_much(other, rule) for other in new.approval.rules):
            yield f"An approval rule is gone, changed or asks for less: {rule.when.source if rule.when else 'always'}"
    was, now = old.approval.escalate, new.approval.escalate
    is_wider = now and (not was or now.to != was.to or now.after < was.after)
    if is_wider and any(rule.reviewers for rule in old.approval.rules):
        yield "Another group can approve in place of the reviewers that a rule names, or can do so sooner."
    if new.approval.expires_after > old.approval.expires_after:
        yield "An approval stays good for longer."
    if old.hold and (new.hold or timedelta()) < old.hold:
        yield "There is less time to cancel it after approval."


def _asks_as_much(new: ApprovalRule, old: ApprovalRule) -> bool:
    return new.when in (None, old.when) and old.reviewers in (None, new.reviewers) and new.quorum >= old.quorum


def _of_evidence(old: ToolSpec, new: ToolSpec) -> Iterator[str]:
    for key in ("refused_when", "retry_when"):
        if getattr(new.outcomes, key) not in (None, getattr(old.outcomes, key)):
            yield f"Other replies may be taken as proof that nothing happened (outcomes.{key})."
    if new.outcomes.success_when != old.outcomes.success_when:
        yield "Other replies may count as success."
    if old.outcomes.pending_when not in (None, new.outcomes.pending_when):
        yield "Replies that meant 'not finished yet' may now count as finished."
    was, now = old.reconcile, new.reconcile
    if now.applied_when and (now.probe, now.applied_when, now.result) != (was.probe, was.applied_when, was.result):
        yield "A new or changed probe can settle that a call happened, with no person."
    if now.absent_when and now.settles_within is not None:
        if (now.probe, now.absent_when) != (was.probe, was.absent_when) or was.settles_within is None:
            yield "A new or changed probe can settle that a call didn't happen, and have it sent again."
        elif now.settles_within < was.settles_within:
            yield "A probe's 'absent' is trusted sooner."
    if was.manual_when not in (None, now.manual_when):
        yield "The rule that sends an unknown outcome to a person is gone or changed."


def _of_repeats(old: ToolSpec, new: ToolSpec) -> Iterator[str]:
    if new.repeat_window < old.repeat_window:
        yield "A repeated request is recognised for a shorter time."
    if new.identity != old.identity:
        yield "What makes two requests the same has changed."


def _of_contract(old: ToolSpec, new: ToolSpec) -> Iterator[str]:
    if changed := [key for key in WHAT_IS_CALLED if getattr(old, key) != getattr(new, key)]:
        yield f"The call itself has changed ({', '.join(changed)}), and its answers were given for the old one."
    for key in ("preconditions", "postconditions", "invariants"):
        kept = implication.conjuncts(clause.rule for clause in getattr(new, key))
        for clause in getattr(old, key):
            if not all(implication.follows(part, kept) for part in implication.conjuncts([clause.rule])):
                yield f"{'An' if key == 'invariants' else 'A'} {key[:-1]} is gone or changed: {clause.rule.source}"
    if _admits_more(new.input_schema, old.input_schema):
        yield "The input schema may admit arguments that it refused."
    if _admits_more(new.output_schema, old.output_schema):
        yield "The output schema may admit results that it refused."
    if any(new.artifacts.get(name) != file for name, file in old.artifacts.items()):
        yield "What it takes as a file is gone or changed."
    if _secrets(old) - _secrets(new):
        yield "A field is no longer marked secret, so it may be shown."
    if old.before not in (None, new.before):
        yield "The read that is taken beforehand is gone or changed."


def _secrets(tool: ToolSpec) -> set[tuple[str | int, ...]]:
    return set(marked_places([schema and schema.document for schema in (tool.input_schema, tool.output_schema)]))


def _admits_more(new: Schema | None, old: Schema | None) -> bool:
    return old is not None and new != old and not (new and old.covers(new))


def _of_recovery(old: ToolSpec, new: ToolSpec) -> Iterator[str]:
    if not (old.compensation and new.compensation):
        return
    was, now = old.compensation, new.compensation
    if (was.tool, was.arguments) != (now.tool, now.arguments):
        yield "Its compensation makes a different call."
    if was.review and not now.review:
        yield "Its compensation is no longer reviewed."
    if was.unchanged_when not in (None, now.unchanged_when):
        yield "The check that nothing has changed before undoing is gone or changed."
    old_limit, limit = old.point_of_no_return or NO_LIMIT, new.point_of_no_return or NO_LIMIT
    probes = (old.reconcile.probe, new.reconcile.probe)
    reads_elsewhere = old_limit.when and all(probes) and probes[0] != probes[1]
    if _is_longer(limit.after, old_limit.after) or old_limit.when not in (None, limit.when) or reads_elsewhere:
        yield "Its point of no return may come later."


def _is_longer(new: timedelta | None, old: timedelta | None) -> bool:
    return (new or timedelta.max) > (old or timedelta.max)
