"""The inbox's list: what waits for a reviewer, soonest deadline first, with a run's requests on one row."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Count, F, Min, Q, QuerySet, TextField, Value
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact
from django.http import HttpRequest

from approvals import access, presence, search
from approvals.decisions import claims
from approvals.intake.checks import may_be_a_repeat
from approvals.models import Action, Claim, Decision, Verdict
from approvals.pages import lists
from approvals.states import State, Wait
from core.accounts.models import User
from core.accounts.roles import visitor
from core.walks import as_column

PAGE_SIZE = 25
MOST_TOGETHER = 100  # requests in one bulk decision
NEVER = datetime(9000, 1, 1, tzinfo=UTC)  # the deadline of a compensation, for sorting
VIEWS = {"": "All", "mine": "Mine", "unclaimed": "Unclaimed"}


def waiting(user: User) -> QuerySet[Action]:
    return access.actions(user).filter(state=State.PENDING, waiting_for=Wait.REVIEWER)


class Filters(lists.Filters):
    view = forms.ChoiceField(choices=VIEWS, required=False, widget=forms.HiddenInput)


class Place(forms.Form):
    """The row after which a page starts. One that makes no sense is taken as the start of the list."""

    due = forms.DateTimeField()
    after = forms.SlugField()


@dataclass(frozen=True)
class Row:
    first: Action
    title: str
    size: int
    due: datetime
    picks: list[str]  # each request's id and digest; none if there are too many to decide together
    claim: Claim | None
    is_awaited: bool
    is_approved_by_me: bool
    may_repeat: bool

    @property
    def pk(self) -> str:
        """What it opens: the run's card, or the one action."""
        return str(self.first.run_id if self.size > 1 else self.first.pk)

    @property
    def deadline(self) -> datetime | None:
        return None if self.due == NEVER else self.due

    @property
    def looks(self) -> object:
        holder = self.claim and self.claim.reviewer_id
        return self.pk, self.size, self.picks, holder, self.is_awaited, self.is_approved_by_me, self.may_repeat


class Queue:
    def __init__(self, request: HttpRequest) -> None:
        self.user, self.filters, self.place = visitor(request), Filters(request), Place(request.GET)
        given = self.filters.cleaned_data
        tests = [Q(tool=given["tool"])] if given["tool"] else []
        if given["agent"]:
            tests.append(search.of_agent(given["agent"]))
        if given["q"]:
            tests.append(search.containing(self.user, given["q"]))
        # SQLite would otherwise take a tool's index, and read all of that tool's history.
        self.wanted = Q(Exact(as_column(tests), 1)) if tests else Q()
        self.actions = waiting(self.user).filter(self.wanted)
        if given["view"] == "mine":
            self.actions = self.actions.filter(pk__in=claims.held().filter(reviewer=self.user).values("action"))
        elif given["view"] == "unclaimed":
            self.actions = self.actions.exclude(pk__in=claims.held().values("action"))

    @cached_property
    def count(self) -> str:
        """How many are waiting. Under a filter, counting would mean reading every one of them a second time."""
        if not self.filters.has_changed():
            return f"{self.actions.count():,}"
        return f"{sum(row.size for row in self.rows):,}{'+' if self.onward or self.place.is_valid() else ''}"

    @cached_property
    def awaited(self) -> set[str]:
        return presence.awaited()

    @property
    def rows(self) -> list[Row]:
        return self.rows_and_next[:PAGE_SIZE]

    @property
    def onward(self) -> dict[str, str] | None:
        """The place of the next page, if there is one."""
        if len(self.rows_and_next) <= PAGE_SIZE:
            return None
        return {"due": self.rows[-1].due.isoformat(), "after": self.rows[-1].first.pk}

    @cached_property
    def rows_and_next(self) -> list[Row]:
        cards = self._cards()
        listed = lists.light(access.actions(self.user)).select_related("run")
        listed = listed.annotate(undo=F("version__undo"), opening=lists.opening_of("run"))
        firsts = listed.in_bulk([card["first"] for card in cards])
        members = defaultdict(list, {pk: [(pk, action.digest)] for pk, action in firsts.items()})
        runs = [card["card"] for card in cards if 1 < card["size"] <= MOST_TOGETHER]
        repeats = {pk for pk, action in firsts.items() if may_be_a_repeat(action.requirements)}
        in_runs = self.actions.filter(run__in=runs).order_by("pk").values_list("run", "pk", "digest", "requirements")
        for run_id, pk, digest, requirements in in_runs:
            members[run_id].append((pk, digest))
            if may_be_a_repeat(requirements):
                repeats.add(pk)
        ids = {pk for pairs in members.values() for pk, _ in pairs}
        held = claims.on(ids)
        votes = Decision.objects.filter(action__in=ids, reviewer=self.user, verdict=Verdict.APPROVE)
        approved = set(votes.values_list("action", "digest"))

        def row(card: dict[str, Any]) -> Row:
            first = firsts[card["first"]]
            pairs = members[card["card"] if card["size"] > 1 else first.pk]
            own = [first.pk, *(pk for pk, _ in pairs)]
            return Row(
                first,
                lists.run_title(first.run, first.opening) if first.run and card["size"] > 1 else first.summary,
                card["size"],
                card["due"],
                [f"{pk}:{digest}" for pk, digest in pairs],
                next((held[pk] for pk in own if pk in held), None),
                not self.awaited.isdisjoint([first.run_id, *own]),
                bool(pairs) and approved.issuperset(pairs),
                not repeats.isdisjoint(own),
            )

        return list(map(row, cards))

    def _cards(self) -> list[dict[str, Any]]:
        cards: QuerySet[Any, Any] = self.actions.values(card=Coalesce("run", "pk", output_field=TextField()))
        cards = cards.annotate(first=Min("pk"), size=Count("pk"), due=Coalesce(Min("expires_at"), Value(NEVER)))
        if self.place.is_valid():
            due, after = self.place.cleaned_data["due"], self.place.cleaned_data["after"]
            cards = cards.filter(Q(due__gt=due) | Q(due=due, first__gt=after))
        return list(cards.order_by("due", "first")[: PAGE_SIZE + 1])
