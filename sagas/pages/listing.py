"""Every run, newest first."""

from django import forms
from django.db.models import Exists, OuterRef, Q, Subquery
from django.db.models.lookups import IsNull
from django.http import HttpRequest, HttpResponse

from approvals import access, search
from approvals.models import Action, RunState
from approvals.pages import lists, live, queue
from core import walks
from core.accounts.models import User
from core.accounts.roles import visitor
from sagas.pages import headings

KINDS = {
    "saga": ("Sagas", Q(is_saga=True, undoes=None)),
    "label": ("Plain runs", Q(is_saga=False)),
    "undo": ("Undos of one action", Q(undoes__isnull=False)),
}
NEEDS_A_PERSON = "person"
REACH = 5000  # runs that one search for text reads


class RunFilters(lists.Filters):
    kind = lists.one_of("Kind", "Any kind", lambda: [(name, label) for name, (label, _) in KINDS.items()])
    state = lists.one_of("State", "Any state", lambda: [(NEEDS_A_PERSON, "Needs a person"), *RunState.choices])
    before = forms.RegexField("^run_[0-9a-f]{26}$", required=False)

    def find(self, user: User) -> walks.Found:
        given, rows = self.cleaned_data, access.runs(user)
        tests: list[Q] = []
        actions = Action.objects.filter(run=OuterRef("pk"))
        if (words := given["q"]).startswith("run_") and rows.filter(pk=words).exists():
            rows = rows.filter(pk=words)
        elif words:
            # Not EXISTS, for which PostgreSQL would search every action first.
            told = actions.filter(Q(summary__icontains=words) | Q(on_behalf_of__icontains=words)).values("pk")[:1]
            tests.append(Q(name__icontains=words) | Q(IsNull(Subquery(told), False)))
        if given["agent"]:
            rows = rows.filter(search.of_agent(given["agent"]))
        if given["tool"]:
            rows = rows.filter(Exists(actions.filter(tool=given["tool"])))
        if given["kind"] in KINDS:
            rows = rows.filter(KINDS[given["kind"]][1])
        if given["state"] == NEEDS_A_PERSON:
            asked = access.tasks(user).filter(closed_at=None, run__isnull=False).values("run")
            rows = rows.filter(pk__in=queue.waiting(user).filter(run__isnull=False).values("run").union(asked))
        elif given["state"]:
            rows = rows.filter(state=given["state"])
        return walks.walk(rows, "pk", tests, before=given["before"], most=lists.PAGE_SIZE, reach=REACH)


def runs(request: HttpRequest) -> HttpResponse:
    user, filters = visitor(request), RunFilters(request)
    found = filters.find(user)
    rows = [headings.Heading(row) for row in headings.described(user).filter(pk__in=found.ids).order_by("-pk")]
    return live.page(
        request,
        "runs/runs.html",
        lambda: {"found": found, "rows": rows, "filters": filters},
        # A search that stopped short is too costly to repeat.
        watching=None if found.searched_to else [(row.run.pk, row.run.size, row.badge) for row in rows],
    )
