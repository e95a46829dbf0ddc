"""The overview's figures. Each is drawn from a bounded number of the latest rows, so history costs nothing."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median_low
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals.models import Action, Attempt, Decision, Lookup, Task, Verdict
from approvals.standing import granting
from approvals.states import UNSETTLED, Branch
from catalog.models import spec_of
from core.audit.models import Event

LATEST_DECISIONS, LATEST_DOUBTS, MOST_BARS = 1000, 500, 6
ALWAYS_FROM = 10  # approvals in a row
SOON = timedelta(hours=1)
BOUNDS = [timedelta(minutes=minutes) for minutes in (1, 10, 60, 8 * 60)]
BANDS = ["Under a minute", "1 to 10 minutes", "10 to 60 minutes", "1 to 8 hours", "Over 8 hours"]
BY_RESEND, BY_PROBE, BY_PERSON, OPEN = WAYS = ("By a safe resend", "By a probe", "By a person", "Not settled yet")


@dataclass(frozen=True)
class Bar:
    label: str
    value: str
    percent: int  # of the full width


class Vote(NamedTuple):
    action: str
    tool: str
    agent: str
    took: timedelta
    at: datetime
    is_rejection: bool
    is_edited: bool


def counted_bars(labels: Sequence[str], counts: Sequence[int]) -> list[Bar]:
    most = max(*counts, 1)
    return [Bar(label, f"{n:,}", round(100 * n / most)) for label, n in zip(labels, counts, strict=True)]


def backlog(waiting: QuerySet[Action], tasks: QuerySet[Task]) -> dict[str, object]:
    now = timezone.now()
    older = {f"over_{index}": Count("pk", filter=Q(created_at__lte=now - age)) for index, age in enumerate(BOUNDS)}
    found = waiting.aggregate(waiting=Count("pk"), expiring=Count("pk", filter=Q(expires_at__lt=now + SOON)), **older)
    at_least = [found["waiting"], *(found[name] for name in older)]
    ages = [count - beyond for count, beyond in zip(at_least, [*at_least[1:], 0], strict=True)]
    of_tasks = tasks.filter(closed_at=None).aggregate(
        tasks=Count("pk"), overdue=Count("pk", filter=Q(deadline__lt=now))
    )
    return found | of_tasks | {"ages": counted_bars(BANDS, ages)}


def latest_votes() -> list[Vote]:
    """The decisions that people made by hand, newest first."""
    rows = Decision.objects.filter(standing=None, is_inherited=False, action__compensates=None).order_by("-pk")
    about = ("action_id", "action__tool", "action__agent__name", "action__created_at", "created_at", "verdict")
    edited = Q(action__proposed_arguments__isnull=False)
    return [
        Vote(action, tool, agent, at - asked, at, verdict == Verdict.REJECT, is_edited)
        for action, tool, agent, asked, at, verdict, is_edited in rows.annotate(is_edited=edited).values_list(
            *about, "is_edited"
        )[:LATEST_DECISIONS]
    ]


def usual_time(votes: Sequence[Vote]) -> timedelta | None:
    return median_low(vote.took for vote in votes) if votes else None


def times(votes: Iterable[Vote]) -> list[Bar]:
    bands = Counter(bisect_right(BOUNDS, vote.took) for vote in votes)
    return counted_bars(BANDS, [bands[index] for index in range(len(BANDS))])


def rejection_rates(votes: Sequence[Vote], by: Callable[[Vote], str]) -> list[Bar]:
    last = {vote.action: vote for vote in reversed(votes)}.values()  # a quorum's votes count once
    decided, rejected = Counter(map(by, last)), Counter(by(vote) for vote in last if vote.is_rejection)
    worst = sorted(decided, key=lambda name: (rejected[name], decided[name]), reverse=True)[:MOST_BARS]
    rates = {name: round(100 * rejected[name] / decided[name]) for name in worst}
    return [Bar(name, f"{rate}% of {decided[name]:,}", rate) for name, rate in rates.items()]


def always_approved(votes: Sequence[Vote]) -> list[tuple[Vote, int]]:
    """The latest vote, and the count, of each tool that nobody rejected or edited and no standing approval covers."""
    ruled_out = {vote.tool for vote in votes if vote.is_rejection or vote.is_edited}
    ruled_out |= set(granting.unended().values_list("tool", flat=True))
    counts = Counter({vote.action: vote.tool for vote in votes if vote.tool not in ruled_out}.values())
    latest = {vote.tool: vote for vote in reversed(votes)}
    return [(latest[tool], count) for tool, count in counts.most_common(MOST_BARS) if count >= ALWAYS_FROM]


def doubts() -> list[Bar]:
    """How the latest writes with a lost reply were settled. Empty if there are none."""
    lost = Attempt.objects.filter(branch=Branch.IN_DOUBT).order_by("-pk").values_list("action_id", flat=True)
    rows = Action.objects.filter(pk__in=list(lost[:LATEST_DOUBTS]))
    evidence = rows.annotate(
        by_person=Exists(Event.objects.filter(subject=OuterRef("pk"), kind="action.resolved")),
        by_probe=Exists(Lookup.objects.filter(action=OuterRef("pk"), finding__in=("applied", "absent"))),
    )
    found = evidence.values_list("version_id", "state", "by_person", "by_probe")
    ways = Counter(_way(state, person, probe) for version, state, person, probe in found if spec_of(version).writes)
    return counted_bars(WAYS, [ways[way] for way in WAYS]) if ways else []


def _way(state: str, by_person: bool, by_probe: bool) -> str:
    if state in UNSETTLED:
        return OPEN
    return BY_PERSON if by_person else BY_PROBE if by_probe else BY_RESEND
