"""Making one call on the sandbox, by the same steps as in production. It holds no live address or credential."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from django.utils import timezone

from approvals.artifacts import files, handing, showing
from approvals.execution import postconditions
from approvals.execution.lookups import Page, Reading
from approvals.execution.outcomes import Outcome, backoff, classify
from approvals.intake.checks import check
from approvals.masking import Masking
from approvals.models import Action, Lookup, Understudy
from approvals.states import Branch
from approvals.violations import Breach, Kind
from catalog.connectors import requests
from catalog.connectors.dialing import Connectors
from catalog.connectors.replies import Delivery, Reply
from catalog.connectors.requests import Outbound
from catalog.contracts.subjects import Subject
from catalog.expressions import Expression, ExpressionError
from catalog.models import Service
from catalog.spec.cases import Case
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.errors import Invalid
from core.wording import sentence
from reconciliation import findings
from reconciliation.findings import Finding

LONGEST_WAIT = timedelta(minutes=2)
NOT_LET_IN = (401, 403, 407)  # these say nothing about the input


class Halt(Exception):
    """The run can't go on, through no fault of the tool's."""


class NoSandbox(Halt):
    pass


class BrokenInvariant(Exception):
    pass


@dataclass(frozen=True)
class Sent:
    action: Action
    request: Outbound
    reply: Reply
    outcome: Outcome
    breaches: list[Breach]

    @property
    def has_succeeded(self) -> bool:
        return self.outcome.branch == Branch.SUCCESS

    @property
    def fault(self) -> str:
        """Why it doesn't meet the postconditions, if it doesn't."""
        said = " ".join(breach.message for breach in self.breaches) if self.has_succeeded else self.outcome.why
        return Masking(self.action).text(said)


@dataclass(frozen=True)
class Bench:
    subject: Subject
    sandboxes: Mapping[str, Service]
    hold: Callable[[timedelta], None]  # for so long. It raises `Halt` if the run has been ended
    loop: asyncio.Runner
    connectors: Connectors
    cleared: set[str] = field(default_factory=set)  # the files that are known to be fit for a sandbox

    @property
    def tool(self) -> ToolSpec:
        return self.subject.specs[self.subject.name]

    def cast(self, case: Case) -> Action:
        """One call of a case, under a key of its own."""
        action = Understudy.of(self.tool, case.arguments)
        try:
            if case.vary:
                action.arguments = exactjson.merged(case.arguments, case.vary.mapping(action.scope()))
        except ExpressionError as failure:
            raise Halt(sentence(f"The case {case.name} can't be varied: {failure}")) from None
        return action

    def refusal(self, action: Action) -> str:
        """Why intake would refuse it. Nobody is asked to approve what goes to a sandbox."""
        self._ensure_no_real_secrets(action)
        ruling = check(action, action.spec)
        if ruling.awaits_before and (before := action.spec.before):
            outcome = (reading := self.read(action, before.tool, before.arguments)).outcome
            if outcome.branch not in (Branch.SUCCESS, Branch.REFUSED) or reading.reply.status in NOT_LET_IN:
                raise Halt(f"{before.tool} couldn't be read. {Masking(action).text(outcome.why)}")
            action.before = {"value": outcome.result} if outcome.branch == Branch.SUCCESS else {"problem": outcome.why}
            ruling = check(action, action.spec)
        return ruling.denial["message"] if ruling.denial else ""

    def send(self, action: Action, again: Outbound | None = None) -> Sent:
        """Send an action that wasn't refused, and see it through. One that is left in doubt isn't sent again."""
        action.sent_at = action.sent_at or timezone.now()
        request = again or handing.call_for(action)
        reply, outcome = self._exchange(action, action.spec, request, action.arguments, is_resend=again is not None)
        action.result = outcome.result
        if outcome.branch == Branch.ACCEPTED:
            outcome = self._completed(action, outcome)
        broken = []
        if outcome.branch == Branch.SUCCESS:
            action.result = outcome.result
            broken = postconditions.breaches(action, outcome.result, is_lost=outcome.is_result_lost)
        if fatal := [breach.message for breach in broken if breach.kind == Kind.TOOL_INVARIANT]:
            raise BrokenInvariant(f"A call of {action.tool} broke one. {' '.join(fatal)}")
        return Sent(action, request, reply, outcome, broken)

    def read(self, action: Action, name: str, mapping: Expression | None, page: Page | None = None) -> Reading:
        tool, lookup = self.subject.specs[name], Lookup(tool=name, started_at=timezone.now())
        try:
            lookup.arguments = page["arguments"] if page else mapping.mapping(action.scope()) if mapping else {}
            request = requests.build(tool, lookup.arguments, action.scope(args=lookup.arguments), action.key)
        except (ExpressionError, Invalid) as failure:
            refused = Outcome(Branch.REFUSED, sentence(f"{name} couldn't be called: {failure}"))
            return Reading(lookup, tool, Reply(Delivery.UNSENT), refused, is_possible=False)
        return Reading(lookup, tool, *self._exchange(action, tool, request, lookup.arguments), page=page)

    def probe(self, action: Action) -> tuple[Finding, Reading]:
        wanted, page = action.spec.reconcile.probe, None
        assert wanted is not None
        while True:
            reading = self.read(action, wanted.tool, wanted.arguments, page)
            found = findings.weigh(
                action.spec, reading, action.scope(), [], has_twin=False, is_for_a_person=False, has_moved=False
            )
            if not (page := found.next_page):
                return replace(found, why=Masking(action).text(found.why)), reading

    def watch(self, action: Action, patience: timedelta) -> tuple[Finding, Reading]:
        """Probe until the effect shows, or until a probe that began after `patience` has failed to show it."""
        until, pause = timezone.now() + min(patience, LONGEST_WAIT), timedelta(milliseconds=100)
        while True:
            found, reading = self.probe(action)
            if found.seen == findings.APPLIED or reading.began_at >= until or not reading.is_possible:
                return found, reading
            self._wait(min(pause := pause * 2, until - timezone.now()))

    def _ensure_no_real_secrets(self, action: Action) -> None:
        """Anyone on the team can see a file's reference, and a maintainer chooses where the sandbox is."""
        for name in action.spec.artifacts.keys() & action.arguments.keys():
            file = files.find(None, action.arguments[name])
            if file and file.reference not in self.cleared:
                if showing.is_kept_from_people(file.reference):
                    raise Halt(f"The file in {name} has a real action's secret fields. Upload one with test values.")
                self.cleared.add(file.reference)

    def _completed(self, action: Action, accepted: Outcome) -> Outcome:
        if action.spec.reconcile.applied_when:
            found, _ = self.watch(action, action.spec.outcomes.pending_for)
            if found.seen == findings.APPLIED:
                return Outcome(Branch.SUCCESS, result=found.result, is_result_lost=found.result is None)
        return replace(accepted, why="The sandbox accepted it, but no probe saw it finish.")

    def _exchange(
        self, action: Action, tool: ToolSpec, request: Outbound, arguments: Any, *, is_resend: bool = False
    ) -> tuple[Reply, Outcome]:
        if not (sandbox := self.sandboxes.get(tool.service)):
            raise NoSandbox(f"{tool.name} can't be called, because the service {tool.service} has no sandbox.")
        rate = sandbox.spec.limits.per_second
        for tries in range(1, tool.retry.max_attempts + 1):
            self._wait(timedelta(seconds=1 / rate if rate else 0))
            self.hold(tool.timeout)
            reply = self.loop.run(self.connectors.call(sandbox, tool, request))
            outcome = classify(tool, reply, action.scope(args=arguments), is_resend=is_resend)
            may_repeat = outcome.branch == Branch.RETRYABLE or (outcome.branch == Branch.IN_DOUBT and not tool.writes)
            # A read that is itself under test gets no second chance after a fault, or its faults would never count.
            if not may_repeat or (tool is action.spec and outcome.branch == Branch.IN_DOUBT):
                break
            if tries < tool.retry.max_attempts:
                self._wait(min(max(backoff(tool.retry, tries), outcome.retry_after or timedelta()), LONGEST_WAIT))
        if reply.delivery == Delivery.UNSENT and not reply.is_hopeless:
            raise Halt(f"The sandbox of {tool.service} couldn't be called. {reply.problem}")
        return reply, outcome

    def _wait(self, length: timedelta) -> None:
        until = timezone.now() + length
        while (left := min(until - timezone.now(), timedelta(seconds=1))) > timedelta():
            self.hold(left)
            self.loop.run(asyncio.sleep(left.total_seconds()))


@contextmanager
def opened(subject: Subject, sandboxes: Mapping[str, Service], hold: Callable[[timedelta], None]) -> Iterator[Bench]:
    async def connect() -> Connectors:
        return Connectors()

    with asyncio.Runner() as loop:
        connectors = loop.run(connect())
        try:
            yield Bench(subject, sandboxes, hold, loop, connectors)
        finally:
            loop.run(connectors.close())
