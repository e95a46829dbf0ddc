"""Every run, newest first."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from approvals.models import Action, RunState
from approvals.pages import lists, live
from core.accounts.roles import visitor
from sagas.pages import headings

KINDS = {
    "saga": ("Sagas", Q(is_saga=True, undoes=None)),
    "label": ("Plain runs", Q(is_saga=False)),
    "undo": ("Undos of one action", Q(undoes__isnull=False)),
}
NEEDS_A_PERSON = "person"


class RunFilters(lists.Filters):
    kind = lists.one_of("Kind", "Any kind", lambda: [(name, label) for name, (label, _) in KINDS.items()])
    state = lists.one_of("State", "Any state", lambda: [(NEEDS_A_PERSON, "Needs a person"), *RunState.choices])

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        given, wanted = self.cleaned_data, Q()
        if words := given["q"]:
            told = Action.objects.filter(Q(summary__icontains=words) | Q(on_behalf_of__icontains=words))
            wanted &= Q(pk=words) | Q(name__icontains=words) | Q(pk__in=told.values("run"))
        if given["agent"]:
            wanted &= Q(agent__name=given["agent"])
        if given["tool"]:
            wanted &= Q(pk__in=Action.objects.filter(tool=given["tool"]).values("run"))
        if given["kind"] in KINDS:
            wanted &= KINDS[given["kind"]][1]
        if given["state"] == NEEDS_A_PERSON:
            wanted &= Q(needs_decision=True) | Q(needs_answer=True)
        elif given["state"]:
            wanted &= Q(state=given["state"])
        return rows.filter(wanted)


def runs(request: HttpRequest) -> HttpResponse:
    filters = RunFilters(request)
    found = filters.narrow(headings.described(visitor(request))).order_by("-pk")
    page = Paginator(found, lists.PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [headings.Heading(row) for row in page]
    return live.page(
        request,
        "runs/runs.html",
        lambda: {"page": page, "rows": rows, "filters": filters},
        watching=[(row.run.pk, row.run.size, row.badge) for row in rows],
    )
