"""What publishing asks of people: reviewers enough for each quorum, and a second maintainer for what loosens safety."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from catalog.models import LOCK, Policy
from catalog.schemas import Caution, Problem
from catalog.spec.tools import ToolSpec
from core import writes
from core.accounts.models import Actor, Role, User
from core.accounts.roles import person
from core.audit.trail import record
from core.sql import lock_names
from core.wording import counted, suggestion

ADD_A_REVIEWER = "lastcall user add NAME --role reviewer"


class Reviewers:
    @cached_property
    def _sizes(self) -> Counter[str | None]:
        groups = User.objects.reviewers().values_list("groups", flat=True)
        return Counter(group for own in groups for group in {None, *own})

    def problems(self, tool: ToolSpec, old: ToolSpec | None) -> Iterator[Problem]:
        standing = {(rule.reviewers, rule.quorum) for rule in old.approval.rules} if old else set()
        for index, rule in enumerate(tool.approval.rules):
            if (rule.reviewers, rule.quorum) == (None, 1) or (size := self._sizes[rule.reviewers]) >= rule.quorum:
                continue
            group = f" in {rule.reviewers}" if rule.reviewers else ""
            hint = "" if size else suggestion(rule.reviewers or "", filter(None, self._sizes))
            option = f" --group {rule.reviewers}" if rule.reviewers else ""
            advice = f" Ask for fewer, or add people under People or with `{ADD_A_REVIEWER}{option}`."
            message = (
                f"This needs {counted(rule.quorum, 'reviewer')}{group} and there {'is' if size == 1 else 'are'} "
                f"{size}, so it can't be met.{hint or advice}"
            )
            # A catalog may be loaded before anyone has an account, and someone's leaving must not block other changes.
            is_excused = not self._sizes or (rule.reviewers, rule.quorum) in standing
            yield (Caution if is_excused else Problem)(f"approval.rules[{index}].quorum", message)
        if (escalation := tool.approval.escalate) and not self._sizes[escalation.to]:
            hint = suggestion(escalation.to, filter(None, self._sizes))
            yield Caution(
                "approval.escalate.to", f"No reviewer is in {escalation.to}, so nobody more could decide.{hint}"
            )


def needs_second_maintainer() -> bool:
    return Policy.objects.filter(needs_second_maintainer=True).exists()


def require_second_maintainer(is_required: bool, *, by: Actor) -> None:
    person(by, Role.ADMIN)
    with writes.writing():
        lock_names([LOCK])
        Policy.objects.update_or_create(pk=1, defaults={"needs_second_maintainer": is_required})
        record("catalog.policy_changed", "catalog", actor=by, needs_second_maintainer=is_required)


def are_two_maintainers(first: User | None, second: Actor) -> bool:
    both = (first, second)
    return first != second and all(isinstance(one, User) and one.is_active and one.is_maintainer for one in both)
