"""Searching violations, and one of them in full."""

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from approvals import violations
from approvals.models import Drop, Violation
from approvals.pages import lists, values
from core.accounts.roles import visitor
from core.errors import NotFound
from reconciliation import tightness

MOST_NOTICES = 5


class Filters(lists.Filters):
    kind = lists.one_of("Kind", "Any kind", lambda: Violation.Kind.choices)
    before = forms.CharField(required=False, max_length=64)

    def violations(self) -> QuerySet[Violation]:
        given = self.cleaned_data
        lookups = {"agent": "agent__name", "tool": "tool", "kind": "kind", "before": "pk__lt"}
        rows = Violation.objects.filter(**{lookup: given[name] for name, lookup in lookups.items() if given[name]})
        if words := given["q"]:
            texts = [Q(**{f"{name}__icontains": words}) for name in ("clause", "message", "excerpt", "producer")]
            rows = rows.filter(Q(Q(pk=words), Q(action=words), *texts, _connector=Q.OR))
        return rows


def listing(request: HttpRequest) -> HttpResponse:
    visitor(request)
    filters = Filters(request)
    found = list(filters.violations().defer("arguments", "result").order_by("-pk")[: lists.PAGE_SIZE + 1])
    rows, tool = found[: lists.PAGE_SIZE], filters.cleaned_data["tool"]
    drops = Drop.objects.filter(ended_at=None, **{"tool": tool} if tool else {}).order_by("-pk")
    context = {
        "filters": filters,
        "is_filtered": filters.has_changed(),
        "rows": rows,
        "found": {"before": rows[-1].pk if len(found) > len(rows) else None},
        "tight": tightness.suspects(tool)[:MOST_NOTICES],
        "drops": drops[:MOST_NOTICES],
    }
    return render(request, "contracts/violations.html", context)


def violation(request: HttpRequest, violation_id: str) -> HttpResponse:
    found = _found(request, violation_id)
    return render(request, "contracts/violation.html", {"violation": found, "call": violations.shown(found)})


def exact_input(request: HttpRequest, violation_id: str) -> HttpResponse:
    found = _found(request, violation_id)
    call = violations.shown(found)
    whole = {"arguments": call.arguments} | ({"result": call.result} if found.is_of_a_result else {})
    return render(request, "contracts/input.html", {"violation": found, "text": values.as_json(whole)})


def _found(request: HttpRequest, violation_id: str) -> Violation:
    visitor(request)
    if found := Violation.objects.select_related("action", "version").filter(pk=violation_id).first():
        return found
    raise NotFound("There is no such violation.")
