"""What must still be true just before a compensation is sent."""

from collections.abc import Callable, Iterator
from typing import Any

from django.utils import timezone

from approvals.execution import lookups
from approvals.execution.calls import Call
from approvals.execution.lookups import Reading
from approvals.execution.settlement import stop
from approvals.models import Action, Lookup
from approvals.states import Branch, Effect, State
from catalog.expressions import ExpressionError
from core import exactjson
from core.accounts.models import WORKER
from core.wording import moment, sentence

PASSED = "It has passed its point of no return."
UNCLEAR = "Lastcall couldn't tell whether it has passed its point of no return."
CHANGED = "changed_since"
OVERTAKEN = "overtaken"  # by a late reply


def why_too_late(original: Action) -> str:
    """Why an action can no longer be compensated, as far as that can be told without a probe."""
    limit = original.spec.point_of_no_return
    if (until := original.returnable_until) and until <= timezone.now():
        return _with_description(original, f"It passed its point of no return at {moment(until)}.")
    if limit and limit.when and not _needs_probe(original):
        return _verdict(original, limit.when.test(original.scope()))
    return ""


def is_called_for(action: Action) -> bool:
    """A compensation goes only while the effect that it is for is known to stand. If not, it has been stopped."""
    original = action.compensates
    if original and (original.effect != Effect.APPLIED or original.dispute):
        why = "What it would compensate for is no longer known to stand."
        stop(action, State.CANCELLED, OVERTAKEN, why, actor=WORKER)
        return False
    return True


def checks_for(compensation: Action) -> list[Callable[[Action], list[Call]]]:
    if not (original := compensation.compensates):
        return []
    checks: list[Callable[[Action], list[Call]]] = [_probe_limit] if _needs_probe(original) else []
    return [*checks, _read_current] if restores_before(original) and not compensation.overwrites else checks


def restores_before(original: Action) -> bool:
    wanted = original.spec.compensation
    if not (wanted and original.spec.before):
        return False
    return bool(wanted.unchanged_when or (wanted.arguments and "before" in wanted.arguments.variables))


def _needs_probe(original: Action) -> bool:
    limit = original.spec.point_of_no_return
    return bool(limit and limit.when and limit.when.mentions("probe", "status", "headers", "text", "is_error"))


def _verdict(original: Action, has_passed: bool | None) -> str:
    return "" if has_passed is False else _with_description(original, PASSED if has_passed else UNCLEAR)


def _with_description(original: Action, why: str) -> str:
    limit = original.spec.point_of_no_return
    return f"{why} {sentence(limit.description) if limit else ''}".strip()


def _original(compensation: Action) -> Action:
    assert compensation.compensates is not None
    return compensation.compensates


def _probe_limit(compensation: Action) -> list[Call]:
    original = _original(compensation)
    probe, limit = original.spec.reconcile.probe, original.spec.point_of_no_return
    assert probe is not None
    assert limit is not None

    def weigh(action: Action, reading: Reading) -> None:
        if not lookups.tries_again(action, reading):
            scope = original.scope(probe=reading.reply.result, **reading.reply.variables)
            _conclude(action, "point_of_no_return", _verdict(original, reading.shows(limit.when, scope)))

    return lookups.start(compensation, Lookup.Purpose.LIMIT, probe.tool, probe.arguments, weigh, original.scope())


def _read_current(compensation: Action) -> list[Call]:
    original = _original(compensation)
    before = original.spec.before
    assert before is not None

    def weigh(action: Action, reading: Reading) -> None:
        if lookups.tries_again(action, reading):
            return
        if reading.outcome.branch != Branch.SUCCESS:
            why = f"Lastcall couldn't read whether it has been changed since. {reading.outcome.why}"
            _conclude(action, "unread", why)
        else:
            why = "It may have been changed by someone else since, and restoring the old value would overwrite that."
            _conclude(action, CHANGED, "" if is_unchanged(original, reading.outcome.result) else why)

    return lookups.start(compensation, Lookup.Purpose.CURRENT, before.tool, before.arguments, weigh, original.scope())


def _conclude(compensation: Action, code: str, obstacle: str) -> None:
    if obstacle:
        stop(compensation, State.CANCELLED, code, obstacle, actor=WORKER)
    else:
        lookups.pass_check(compensation)


def is_unchanged(original: Action, now: Any) -> bool:
    """Whether each value that the compensation would overwrite is one that the action itself wrote."""
    wanted = original.spec.compensation
    assert wanted is not None
    if wanted.unchanged_when:
        return wanted.unchanged_when.test(original.scope(now=now)) is True

    def as_arguments(state: Any) -> dict[tuple[str, ...], str]:
        """The fields of a state that the compensation sets, under the names that it sets them by."""
        try:
            return dict(_leaves(wanted.arguments.mapping(original.scope(before=state)))) if wanted.arguments else {}
        except ExpressionError:
            return {}

    old, current, echoed = (as_arguments(state) for state in (original.before.get("value"), now, original.result))
    sent = dict(_leaves(original.arguments))
    renamed = {value for path, value in sent.items() if path not in old}
    return current.keys() == old.keys() and all(
        value in (old[path], sent.get(path), echoed.get(path)) or (path not in sent and value in renamed)
        for path, value in current.items()
    )


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict) and value:
        for key, member in value.items():
            yield from _leaves(member, (*path, key))
    else:
        yield path, exactjson.fingerprint(value)
