"""The ways in which a change to a tool's tests makes its gate easier to pass."""

from collections.abc import Iterator

from catalog.masking import MASK
from catalog.spec.cases import Case, SuiteSpec, percent
from core import exactjson


def of(old: SuiteSpec, new: SuiteSpec) -> Iterator[str]:
    kept = set(map(_substance, new.cases))
    named = {(case.name, case.contract) for case in new.cases}
    for case in old.cases:
        # One that was copied with a secret left out can't run until that is filled in.
        is_filled_in = MASK in exactjson.dumps(case.arguments) and (case.name, case.contract) in named
        if not (is_filled_in or _substance(case) in kept):
            yield f"A test case is gone or changed: {case.name}"
    if old.inside:
        if new.target < old.target:
            yield f"The target of its tests was lowered from {percent(old.target)} to {percent(new.target)}."
        if new.calls < old.calls:
            yield f"Its test runs were cut from {old.calls:,} calls to {new.calls:,}."
        if new.effect_id != old.effect_id:
            yield "What names an effect in its rehearsal has changed."


def _substance(case: Case) -> str:
    return exactjson.fingerprint(case.contract, exactjson.plain(case.arguments), case.vary and case.vary.source)
