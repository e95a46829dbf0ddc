"""The last look before publishing, for drafts and for a held change to a service."""

from collections import defaultdict
from itertools import islice
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from catalog.changes import diffs, reviews, servicing
from catalog.changes.drafts import service_named
from catalog.changes.plans import Plan
from catalog.checks import staffing
from catalog.contracts import gate, trials
from catalog.models import ServiceDraft, Unpublished
from catalog.pages.lists import Filters
from core.accounts.models import Role, User
from core.accounts.roles import visitor
from core.errors import Conflict, Invalid, Refusal
from core.wording import counted

MOST_DIFFS = 20
MOST_OPEN = 3
MOST_BLOCKED = 200
NAMES_AN_ADDRESS = 50
ASKED = "A second maintainer must agree. Send one the address of this page."


def drafts(request: HttpRequest) -> HttpResponse:
    user, refused = visitor(request, Role.MAINTAINER), None
    names = list(Filters(request).drafts().values_list("tool__name", flat=True))
    review = reviews.review(names)
    if request.method == "POST":
        try:
            if request.POST.get("do") == "test":
                return _test(request, review.plan, user)
            if not reviews.publish(review, by=user, **_signed(request)):
                messages.success(request, ASKED)
                return redirect(request.get_full_path())
            messages.success(request, f"Published {counted(len(review.plan.tools), 'tool')}.")
            return redirect("tool", names[0]) if len(names) == 1 else redirect("tools")
        except (Conflict, Invalid) as refusal:
            refused, review = refusal, reviews.review(names)
    context = _shown(review.plan, list(review.ready.values()), user) | {
        "digest": review.digest,
        "count": len(review.ready),
        "blocked": list(islice(sorted(review.blocked.items()), MOST_BLOCKED)),
        "blocked_count": len(review.blocked),
        "names": list(review.ready),
        "replayed": [*review.blocked, *(change.tool.name for change in review.plan.tools if change.old)][:MOST_DIFFS],
        "added": sorted(review.ready.keys() - set(names)),
        "unconfirmed": sum(len(draft.suggestions) for draft in review.ready.values()),
    }
    return _page(request, context, refused)


def service_change(request: HttpRequest, name: str) -> HttpResponse:
    user, service = visitor(request, Role.MAINTAINER), service_named(name)
    if request.POST.get("do") == "discard":
        servicing.discard(service, seen_revision=request.POST.get("revision", ""), by=user)
        messages.success(request, f"Discarded the change to {name}.")
        return redirect("service", name)
    if not (draft := ServiceDraft.objects.filter(name=name).first()):
        return redirect("service", name)
    context: dict[str, Any] = {"service": service, "held": draft}
    try:
        held = servicing.review(service, draft)
        context |= _shown(held.plan, [draft], user) | {"digest": held.digest, "count": 1}
        if request.method != "POST":
            return _page(request, context, None)
        if request.POST.get("do") == "test":
            return _test(request, held.plan, user)
        is_published = servicing.publish(service, held, by=user, **_signed(request))
    except (Conflict, Invalid) as refusal:
        return _page(request, context, refusal)
    messages.success(request, f"Changed {name}." if is_published else ASKED)
    return redirect("service" if is_published else "service-change", name)


def _test(request: HttpRequest, plan: Plan, user: User) -> HttpResponse:
    started = trials.queue([standing.subject for standing in gate.held_back(plan)], by=user)
    return redirect("trial", started[0].pk) if len(started) == 1 else redirect(request.get_full_path())


def _signed(request: HttpRequest) -> dict[str, str]:
    return {"seen_digest": request.POST.get("digest", ""), "note": request.POST.get("note", "").strip()}


def _shown(plan: Plan, rows: list[Unpublished], user: User) -> dict[str, Any]:
    loosened, by_undo = defaultdict(list), defaultdict(list)
    for subject, loose in plan.loosening:
        for reason in loose.loosens:
            loosened[reason].append(subject.removeprefix("tool "))
    for change in plan.tools:
        by_undo[change.spec.undo.value].append(change.tool.name)
    compared = [(change.service.name, diffs.lines(change.old, change.service.source), True) for change in plan.services]
    for change in plan.tools if len(plan.tools) <= MOST_DIFFS else ():
        old = change.tool.current
        title = f"{change.tool.name}, version {old.number + 1 if old else 1}"
        is_open = len(plan.tools) <= (MOST_OPEN if old else 1)
        compared.append((title, diffs.lines(old.complete if old else None, change.complete), is_open))
    askers = {change.asked_by for _, change in plan.loosening}
    revised = [change.tool.name for change in plan.tools if change.old]
    return {
        "untested": gate.held_back(plan),
        "loosened": dict(loosened),
        "by_undo": sorted(by_undo.items()),
        "compared": compared,
        "verdicts": [change for change in plan.tools if change.comparison][:MOST_BLOCKED],
        "endings": plan.endings,
        "joints": plan.joints,
        "cautions": [(change.tool.name, caution) for change in plan.tools for caution in change.cautions],
        "lacks_a_second": bool(plan.lacks_a_second(user)),
        "is_own_request": askers == {user},
        "asked": next((row for row in rows if row.asked_by and row.asked_by in askers), None),
        "revised": [
            urlencode({"tool": revised[start : start + NAMES_AN_ADDRESS]}, doseq=True)
            for start in range(0, len(revised), NAMES_AN_ADDRESS)
        ],
    }


def _page(request: HttpRequest, context: dict[str, Any], refused: Refusal | None) -> HttpResponse:
    note = request.POST.get("note", context["asked"].asked_note if context.get("asked") else "")
    context |= {"refused": refused, "note": note}
    return render(request, "catalog/publish.html", context, status=refused.status if refused else 200)


@require_POST
def policy(request: HttpRequest) -> HttpResponse:
    is_required = request.POST.get("second_maintainer") == "on"
    staffing.require_second_maintainer(is_required, by=visitor(request))
    messages.success(request, f"Loosening safety now takes {'two maintainers' if is_required else 'one maintainer'}.")
    return redirect("tools")
