"""Services: the list, one of them, and its form."""

from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from catalog.changes import servicing
from catalog.changes.drafts import service_named
from catalog.changes.plans import Unsound
from catalog.connectors import inspection
from catalog.editor import service_slots
from catalog.editor.controls import Layout
from catalog.editor.sheets import Filled, Sheet
from catalog.models import Draft, Service, ServiceDraft, Version
from catalog.pages.tools import said
from catalog.schemas import Problem
from catalog.spec.services import ServiceSpec
from core.accounts.models import Role
from core.accounts.roles import visitor
from core.errors import Conflict, Forbidden, Invalid, Refusal


def services(request: HttpRequest) -> HttpResponse:
    visitor(request)
    live, drafted = (
        dict(rows.values_list("service").annotate(Count("pk"))) for rows in (Version.objects.live(), Draft.objects)
    )
    held = set(ServiceDraft.objects.values_list("name", flat=True))
    listed = [
        {"service": one, "live": live.get(one.pk, 0), "drafts": drafted.get(one.pk, 0), "is_held": one.name in held}
        for one in Service.objects.order_by("name")
    ]
    return render(request, "catalog/services.html", {"listed": listed})


def service(request: HttpRequest, name: str) -> HttpResponse:
    visitor(request)
    found = service_named(name)
    context: dict[str, Any] = {
        "service": found,
        "said": said(service_slots.sheet(is_new=False), service_slots.asked(found.source)),
        "held": ServiceDraft.objects.filter(name=name).first(),
        "live": Version.objects.live().filter(service=found).count(),
        "drafts": found.drafts.count(),
    }
    if request.method == "POST":
        visitor(request, Role.MAINTAINER)
        context["finding"] = inspection.test_connection(found)
    return render(request, "catalog/service.html", context)


def edit(request: HttpRequest, name: str = "") -> HttpResponse:
    user, sheet = visitor(request, Role.MAINTAINER), service_slots.sheet(is_new=not name)
    found = service_named(name) if name else None
    earlier = found.source if found else {}
    if request.method != "POST":
        if ServiceDraft.objects.filter(name=name).exists():
            return redirect("service-change", name)
        return _form(request, found, sheet, sheet.filled(service_slots.asked(earlier)))

    mine, seen = sheet.posted(request.POST), request.POST.get("revision", "")
    document, mine.problems = sheet.document(mine.texts, over=service_slots.asked(earlier))
    source = ({"name": name} if name else {}) | service_slots.answered(document, earlier)
    try:
        servicing.ensure_unchanged(found, seen)
        if mine.problems:
            raise Invalid("Some of this can't be read.")
        is_published = servicing.save(source, seen_revision=seen, by=user)
    except Unsound as unsound:
        mine.problems = [
            problem if subject.startswith("service") else Problem("", f"{subject}: {problem.field}: {problem.message}")
            for subject, problem in unsound.problems
        ]
        return _form(request, found, sheet, mine, Invalid("This can't work as it is."))
    except Conflict as conflict:
        if found:
            found = service_named(name)
            mine = sheet.merged(mine, sheet.filled(service_slots.asked(found.source)))
        return _form(request, found, sheet, mine, conflict)
    except (Invalid, Forbidden) as refusal:
        return _form(request, found, sheet, mine, refusal)
    if is_published:
        messages.success(request, f"Saved {source['name']}.")
    target = reverse("service" if is_published else "service-change", args=[source["name"]])
    return HttpResponseClientRedirect(target) if HtmxDetails(request) else redirect(target)


def _form(
    request: HttpRequest, found: Service | None, sheet: Sheet, filled: Filled, refused: Refusal | None = None
) -> HttpResponse:
    layout = Layout(sheet, filled, ServiceSpec, {})
    context = {"service": found, "layout": layout, "refused": refused, "check_url": reverse("service-check")}
    return render(request, "catalog/edit_service.html", context, status=refused.status if refused else 200)
