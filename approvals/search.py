"""Searching the history, newest first, at a cost that doesn't grow with it.

One filter picks an index to walk, and the others are tested on each row as it passes. The walk stops when the page is
full or it has read its fill, and says how far it got. So there is no text index for every proposal to pay for.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Case, OuterRef, Q, QuerySet, Subquery, TextField, When
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact, IContains

from approvals import access
from approvals.models import Decision
from core import exactjson
from core.accounts.models import Agent, User
from core.fields import first_id
from core.walks import Found, as_column, walk

REACH = 5000  # actions that one search reads
TEXT_REACH = 125_000  # if it is for text, which people will wait longer for


@dataclass(frozen=True)
class Wanted:
    words: str = ""
    tool: str = ""
    agent: str = ""
    person: str = ""  # who decided
    state: str = ""
    since: datetime | None = None
    until: datetime | None = None
    before: str = ""  # an id: where an earlier page stopped


def containing(user: User, words: str) -> Q:
    """Actions whose headline, arguments or principal hold these words, or that they name. No secret is ever read."""
    # Without a version, nothing said which arguments are secret.
    arguments = Case(
        When(version__isnull=False, then=Coalesce("masked_arguments", "arguments")), output_field=TextField()
    )
    # SQLite folds the case of ASCII only, and so does PostgreSQL in some locales.
    spellings = {words} if words.isascii() else {words, words.lower(), words.upper(), words.title()}
    tests = (
        Q(summary__icontains=one) | Q(on_behalf_of__icontains=one) | IContains(arguments, exactjson.dumps(one)[1:-1])
        for one in sorted(spellings)
    )
    return reduce(or_, tests, Q(pk=words) | Q(run__in=[words, *access.runs_named(user, words)]))


def of_agent(name: str) -> Q:
    return Q(agent__in=list(Agent.objects.filter(name=name).values_list("pk", flat=True)))


def find(user: User, wanted: Wanted, *, most: int) -> Found:
    rows, key, tests = _walk(user, wanted)
    if wanted.since:
        rows = rows.filter(**{f"{key}__gte": first_id("act", wanted.since)})
    ends = [wanted.before, first_id("act", wanted.until) if wanted.until else ""]
    before = min(filter(None, ends), default="")
    return walk(rows, key, tests, before=before, most=most, reach=TEXT_REACH if wanted.words else REACH)


def _walk(user: User, wanted: Wanted) -> tuple[QuerySet[Any, Any], str, list[Q]]:
    """Rows that an index gives in order, their column that holds an action's id, and what each must pass."""
    actions, words = access.actions(user), wanted.words
    named = Q(pk=words) | Q(run=words)
    is_id = words.startswith(("act_", "run_")) and actions.filter(named).exists()
    # Each has an index, and the first is likely to leave the fewest rows.
    indexed = [
        *([named] if is_id else []),
        *([Q(tool=wanted.tool)] if wanted.tool else []),
        *([Q(state=wanted.state)] if wanted.state else []),
        *([of_agent(wanted.agent)] if wanted.agent else []),
    ]
    text = [containing(user, words)] if words and not is_id else []
    if wanted.person:
        person = User.objects.filter(username=wanted.person).values_list("pk", flat=True)
        tests = [*indexed, *text]
        passes = Subquery(actions.filter(pk=OuterRef("action_id")).values_list(as_column(tests)))
        return Decision.objects.filter(reviewer__in=list(person)), "action_id", [Q(Exact(passes, 1))] if tests else []
    return actions.filter(*indexed[:1]), "pk", [*indexed[1:], *text]
