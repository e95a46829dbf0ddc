"""Putting samples to a critic tool. Whatever it can't judge goes to a person, and never counts as a pass."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import partial

from django.db.models import prefetch_related_objects
from django.utils import timezone

from approvals import pauses
from approvals.execution import lanes, postconditions
from approvals.execution.calls import Call, lease_for
from approvals.execution.outcomes import backoff, classify
from approvals.intake import binding
from approvals.intake.checks import check
from approvals.masking import Masking, masked
from approvals.models import Action, Sample
from approvals.states import Branch
from catalog import listings
from catalog.connectors import requests
from catalog.connectors.replies import Reply
from catalog.expressions import ExpressionError, Scope, compiled
from catalog.listings import Listing
from catalog.models import Service
from core import due, exactjson
from core.accounts.models import System
from core.errors import Invalid
from core.wording import sentence
from reconciliation import samples

PASSES_WHEN = compiled("critique.passed", ("critique",))
SHORTEST_WAIT, LONGEST_WAIT = timedelta(milliseconds=200), timedelta(minutes=5)


def ask(claimed: Sequence[Sample]) -> list[Call]:
    prefetch_related_objects(claimed, "action__agent")
    catalog = listings.current(sample.terms.critic or "" for sample in claimed)
    by_service = defaultdict(list)
    for sample in claimed:
        try:
            question = _question(sample, catalog)
            by_service[catalog[question.tool].service_id].append((sample, question))
        except (ExpressionError, Invalid) as failure:
            _hand_over(sample, f"The critic couldn't be asked. {sentence(str(failure))}")
    paused, calls = set(pauses.in_force()), []
    for service_id, questions in by_service.items():
        (lane, room), started = lanes.take(service_id), 0
        for sample, question in questions:
            if lane and started < room and not pauses.covers(paused, question, lane.service, sample.action.agent):
                calls.append(_call(sample, question, lane.service))
                started += 1
            else:
                _put_off(sample)
        if lane:
            lanes.spend(lane, started)
    return calls


def _scope(sample: Sample) -> Scope:
    """A critic is shown what a person would be: no secrets."""
    shown = masked(sample.action)
    return Scope(clause=sample.clause, args=shown.arguments, result=shown.result)


def _question(sample: Sample, catalog: Mapping[str, Listing]) -> Action:
    """The critic's call, as an action that is never stored, held to the critic's own contract."""
    terms, scope = sample.terms, _scope(sample)
    if not (listing := catalog.get(terms.critic or "")) or listing.is_retired or not listing.is_called:
        raise Invalid(f"Lastcall can no longer call {terms.critic}.")
    if sample.attempts >= listing.spec.retry.max_attempts:
        raise Invalid("Its attempts are used up.")
    if terms.critic_arguments:
        arguments = terms.critic_arguments.mapping(scope)
    else:
        shown = masked(sample.action)
        arguments = {"clause": sample.clause, "arguments": shown.arguments, "result": shown.result}
    question = Action(tool=listing.name, arguments=arguments)
    if not listing.spec.writes:
        binding.bind(question, catalog)
        ruling = check(question, question.spec)
        if ruling.denial:
            raise Invalid(ruling.denial["message"])
        if not ruling.requirements:
            return question
    raise Invalid(f"{listing.name} may not run unattended.")


def _call(sample: Sample, question: Action, service: Service) -> Call:
    request = requests.build(question.spec, question.arguments, question.scope(), question.key)
    due.schedule(sample, lease_for(question.spec), attempts=sample.attempts + 1, calling=service.pk)
    record = partial(_record, sample.pk, sample.attempts, question)
    return Call(sample.action_id, service, question.spec, request, record, is_lookup=True)


def _record(sample_id: str, attempt: int, question: Action, action: Action, reply: Reply) -> Branch:
    critic = question.spec
    outcome = classify(critic, reply, question.scope())
    awaited = Sample.objects.filter(pk=sample_id, attempts=attempt, calling__isnull=False)
    if not (sample := awaited.select_for_update(no_key=True).first()):
        return outcome.branch
    sample.action, question.result = action, outcome.result
    if outcome.branch == Branch.SUCCESS:
        _weigh(sample, question)
    elif outcome.branch == Branch.REFUSED or attempt >= critic.retry.max_attempts:
        _hand_over(sample, f"The critic gave no verdict. {Masking(question).text(outcome.why)}")
    else:
        wait = max(backoff(critic.retry, attempt), outcome.retry_after or timedelta())
        due.schedule(sample, timezone.now() + wait, calling=None)
    return outcome.branch


def _weigh(sample: Sample, question: Action) -> None:
    critic, rule = question.spec, sample.terms.passes_when or PASSES_WHEN
    passed = rule.test(_scope(sample).plus(critique=question.result))
    if postconditions.breaches(question, question.result):
        _hand_over(sample, "The critic's reply broke its own contract.")
    elif passed is None:
        _hand_over(sample, f"The rule {rule.source} couldn't be checked against the critic's reply.")
    else:
        judge = System(f"critic:{critic.name}", f"the critic {critic.name}")
        samples.conclude(sample, passed=passed, note=exactjson.dumps(masked(question).result), by=judge)


def _put_off(sample: Sample) -> None:
    """The longer it has waited the less often it asks, so a long queue isn't rewritten every second."""
    now = timezone.now()
    due.schedule(
        sample, now + SHORTEST_WAIT + min(now - sample.created_at, LONGEST_WAIT) * random.random(), calling=None
    )


def _hand_over(sample: Sample, why: str) -> None:
    due.schedule(sample, None, calling=None, note=exactjson.storable(why))
