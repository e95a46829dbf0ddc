"""Many tools at once: the list, the filters that live in its address, and the suggestions of all that match."""

from collections import defaultdict

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from catalog.changes import suggestions
from catalog.checks import staffing
from catalog.models import Draft, Service, Tool
from catalog.spec.tools import Undo
from core.accounts.models import Role
from core.accounts.roles import visitor
from core.errors import Invalid
from core.wording import counted

PAGE_SIZE = 50
MOST_SUGGESTED = 1000
GROUPS = {
    "read_only": (
        "Only read",
        "These would run unattended. A GET or a hint can be wrong: untick any that change things.",
    ),
    "repeat": ("Safe to repeat", "A call in doubt would be sent again."),
    "risk": ("High risk", "A person would always be asked."),
    "answers": ("Other answers", ""),
    "key": ("Take an idempotency key", "A call in doubt would be sent again under the same key."),
    "compensation": ("Have a compensation", ""),
    "probe": ("Have a probe", ""),
}
STATUSES = {
    "draft": ("Has a draft", Q(draft__isnull=False)),
    "suggested": ("Has suggestions", Q(draft__isnull=False) & ~Q(draft__suggestions=[])),
    "waiting": ("Needs a second maintainer", Q(draft__asked_by__isnull=False)),
    "published": ("Published", Q(current__isnull=False, is_retired=False)),
    "retired": ("Retired", Q(is_retired=True)),
}


def _one_of(label: str, anything: str, choices: list[tuple[str, str]]) -> forms.CharField:
    return forms.CharField(required=False, widget=forms.Select({"aria-label": label}, [("", anything), *choices]))


class Filters(forms.Form):
    q = forms.CharField(required=False, widget=forms.SearchInput({"placeholder": "Search", "aria-label": "Search"}))
    service = forms.CharField()
    status = _one_of("Status", "Any status", [(key, label) for key, (label, _) in STATUSES.items()])
    undo = _one_of("Undo", "Any effect", [(undo, undo.replace("_", " ").capitalize()) for undo in Undo])

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET, auto_id=False)
        names = list(Service.objects.order_by("name").values_list("name", "name"))
        self.fields["service"] = _one_of("Service", "Any service", names)
        self.ticked = request.GET.getlist("tool")
        if not self.is_valid() or "\0" in "".join(self.ticked):
            raise Invalid("A filter holds a character that nothing can contain.")

    def tools(self) -> QuerySet[Tool]:
        given, tools = self.cleaned_data, Tool.objects.exclude(current=None, draft=None)
        for word in given["q"].split()[:10]:
            described = Q(current__description__icontains=word) | Q(draft__description__icontains=word)
            tools = tools.filter(Q(name__icontains=word) | described)
        if service := given["service"]:
            tools = tools.filter(Q(current__service__name=service) | Q(draft__service__name=service))
        if given["status"] in STATUSES:
            tools = tools.filter(STATUSES[given["status"]][1])
        return tools.filter(current__undo=given["undo"]) if given["undo"] else tools

    def drafts(self) -> QuerySet[Draft]:
        """Those that are ticked, or with none ticked, all that match."""
        tools = Tool.objects.filter(name__in=self.ticked) if self.ticked else self.tools()
        return Draft.objects.filter(tool__in=tools).order_by("tool__name")


def tools(request: HttpRequest) -> HttpResponse:
    visitor(request)
    filters = Filters(request)
    rows = filters.tools().values(
        "name",
        "is_retired",
        number=F("current__number"),
        undo=F("current__undo"),
        revision=F("draft__revision"),
        asked_by=F("draft__asked_by"),
        suggestions=F("draft__suggestions"),
        about=Coalesce("current__description", "draft__description"),
        service=Coalesce("current__service__name", "draft__service__name"),
    )
    context = {
        "filters": filters,
        "page": Paginator(rows.order_by("name"), PAGE_SIZE).get_page(request.GET.get("page")),
        "drafts": filters.drafts().count(),
        "suggested": filters.drafts().exclude(suggestions=[]).count(),
        "has_services": Service.objects.exists(),
        "needs_second": staffing.needs_second_maintainer(),
    }
    return render(request, "catalog/tools.html", context)


def suggested(request: HttpRequest) -> HttpResponse:
    visitor(request, Role.MAINTAINER)
    left = Filters(request).drafts().exclude(suggestions=[])
    if request.method == "POST":
        settle(request)
        return redirect(f"{reverse('tools')}?{request.GET.urlencode()}")
    groups = defaultdict(list)
    for name, about, stored in left.values_list("tool__name", "description", "suggestions")[:MOST_SUGGESTED]:
        for one in suggestions.of(name, stored):
            groups[_group(one)].append((one, about))
    listed = [(*GROUPS.get(key, (key.capitalize(), "")), groups[key]) for key in GROUPS | groups if key in groups]
    context = {"groups": listed, "more": max(0, left.count() - MOST_SUGGESTED)}
    return render(request, "catalog/suggestions.html", context)


def _group(one: suggestions.Suggestion) -> str:
    if one.changes.get("undo") == "read_only":
        return "read_only"
    return next(iter(one.changes)) if list(one.changes) in (["repeat"], ["risk"]) else one.kind


def settle(request: HttpRequest) -> None:
    tickets, confirm = set(request.POST.getlist("suggestion")), request.POST.get("do") == "confirm"
    if not tickets:
        messages.error(request, "No suggestion was ticked.")
        return
    count = suggestions.settle(tickets, confirm=confirm, by=visitor(request))
    done = f"{'Confirmed' if confirm else 'Dismissed'} {counted(count, 'suggestion')}."
    if count < len(tickets):
        messages.error(request, f"{done} {len(tickets) - count} had changed since you opened the page.")
    else:
        messages.success(request, f"{done} Nothing changes for agents until you publish.")
