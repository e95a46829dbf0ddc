"""The list of tools, and the filters that live in its address."""

from django import forms
from django.core.paginator import Paginator
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.models import Draft, Service, Tool
from catalog.spec.tools import Undo
from core.accounts.roles import visitor
from core.errors import Invalid

PAGE_SIZE = 50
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
    }
    return render(request, "catalog/tools.html", context)
