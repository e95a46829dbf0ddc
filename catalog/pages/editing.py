"""The tool editor."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from catalog.changes import drafts, reviews
from catalog.checks.references import Shape
from catalog.editor import tryouts
from catalog.editor.controls import Layout
from catalog.editor.sheets import Filled, Sheet
from catalog.editor.slots import cel_at, tidy
from catalog.models import Service, Tool
from catalog.pages import tools
from catalog.schemas import Problem
from catalog.spec.services import ServiceSpec
from catalog.spec.tools import ToolSpec
from catalog.spec.values import Spec
from core.accounts.models import Role
from core.accounts.roles import visitor
from core.errors import Conflict, Invalid, NotFound, Refusal

MOST_OFFERED = 1000


def start(request: HttpRequest) -> HttpResponse:
    user, refused = visitor(request, Role.MAINTAINER), None
    given = request.POST or request.GET
    name, service = given.get("name", "").strip(), given.get("service", "")
    if request.method == "POST":
        try:
            drafts.start(name, service, by=user)
            return redirect("tool-edit", name)
        except (Invalid, Conflict, NotFound) as refusal:
            refused = refusal
    services = Service.objects.order_by("name").values_list("name", flat=True)
    context = {"name": name, "service": service, "services": services, "refused": refused}
    return render(request, "catalog/new_tool.html", context, status=refused.status if refused else 200)


def edit(request: HttpRequest, name: str) -> HttpResponse:
    user, found, sheet = visitor(request, Role.MAINTAINER), drafts.find(name), tools.sheet()
    if request.method != "POST":
        filled = _as_it_stands(sheet, found)
        filled.problems = _problems(name) if found.draft else []
        return _editor(request, found, sheet, filled)

    mine = sheet.posted(request.POST)
    source, mine.problems = sheet.document(mine.texts, over=found.source)
    try:
        found.ensure_unchanged(request.POST.get("revision", ""))
        if mine.problems:
            raise Invalid("Some of this can't be read.")
        drafts.edit(name, source, seen_revision=found.revision, by=user)
    except Conflict as conflict:
        found = drafts.find(name)
        return _editor(request, found, sheet, sheet.merged(mine, _as_it_stands(sheet, found)), conflict)
    except (Invalid, NotFound) as refusal:
        return _editor(request, found, sheet, mine, refusal)
    if request.POST.get("do") == "review" and name in reviews.review([name]).ready:
        return redirect(f"{reverse('publish')}?tool={name}")
    messages.success(request, "Saved as a draft. Nothing changes for agents until you publish.")
    return redirect("tool-edit", name)


def _as_it_stands(sheet: Sheet, found: drafts.Working) -> Filled:
    """The draft, with whatever has been published since it was started merged in."""
    filled, draft, current = sheet.filled(found.source), found.draft, found.tool.current
    if not (draft and current and drafts.is_overtaken(draft)):
        return filled
    filled.base = sheet.filled(draft.based_on.source if draft.based_on else {}).base
    return sheet.merged(filled, sheet.filled(current.source))


def _problems(name: str) -> list[Problem]:
    review = reviews.review([name])
    cautions = [caution for change in review.plan.tools if change.tool.name == name for caution in change.cautions]
    theirs = [
        Problem("", f"It relies on {other}, whose draft isn't ready: {found[0].field} {found[0].message}")
        for other, found in review.blocked.items()
        if other != name
    ]
    own = [problem for problem in review.blocked.get(name, ()) if problem.message != reviews.OVERTAKEN]
    return [*own, *theirs, *cautions]


def _editor(
    request: HttpRequest, found: drafts.Working, sheet: Sheet, filled: Filled, refused: Refusal | None = None
) -> HttpResponse:
    nearby = Tool.objects.filter(current__service=found.service) | Tool.objects.filter(draft__service=found.service)
    context = {
        "found": found,
        "tool": found.tool,
        "layout": Layout(sheet, filled, ToolSpec, found.service.source.get("defaults", {})),
        "refused": refused,
        "is_overtaken": found.draft and drafts.is_overtaken(found.draft),
        "check_url": reverse("tool-check", args=[found.tool.name]),
        "sample": request.POST.get("sample") or tryouts.sample_for(tryouts.shapes_of(found.source)),
        "names": nearby.filter(is_retired=False).order_by("name").values_list("name", flat=True)[:MOST_OFFERED],
    }
    return render(request, "catalog/edit_tool.html", context, status=refused.status if refused else 200)


@require_POST
def check_for_tool(request: HttpRequest, name: str) -> HttpResponse:
    visitor(request, Role.MAINTAINER)
    sheet = tools.sheet()
    source, _ = sheet.document(sheet.posted(request.POST).texts, over=drafts.find(name).source)
    return _check(request, ToolSpec, tryouts.shapes_of(source))


@require_POST
def check_for_service(request: HttpRequest) -> HttpResponse:
    visitor(request, Role.MAINTAINER)
    return _check(request, ServiceSpec, {})


def _check(request: HttpRequest, model: type[Spec], shapes: dict[str, Shape]) -> HttpResponse:
    place = request.POST.get("place", "")
    if not (cel := cel_at(model, place)):
        raise Invalid("That field doesn't hold an expression.")
    tryout = tryouts.attempt(place, cel, tidy(request.POST.get(place, "")), shapes, request.POST.get("sample", ""))
    return render(request, "catalog/parts/tryout.html", {"tryout": tryout})
