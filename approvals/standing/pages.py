"""Making a standing approval from an action's page, and the list of them."""

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from approvals import amounts
from approvals.decisions import verdicts
from approvals.models import Action, Standing, Verdict
from approvals.pages import details
from approvals.standing import covering, granting, history, terms
from approvals.standing.forms import TermsForm
from core import exactjson, writes
from core.accounts.models import Role, User
from core.accounts.roles import visitor
from core.errors import Conflict, Invalid, granted

PAGE_SIZE = 50


def make(request: HttpRequest, action_id: str) -> HttpResponse:
    user = visitor(request, Role.REVIEWER)
    detail = details.of(user, action_id)
    action = detail.action
    now = granting.as_now([action.tool]).get(action.tool)
    if now is None or not action.requirements or action.compensates_id:
        raise Invalid(
            "A standing approval starts from an action that needed a person, of a tool that is still offered."
        )
    form = TermsForm(action, request.POST or None)
    context = {"detail": detail, "form": form, "tool": now.spec, "binding": terms.binding_of(now)}
    context["is_outdated"] = context["binding"] != terms.binding_of(action)
    if form.is_valid():
        standing = form.standing
        # Saving takes the terms that were previewed, so a last-moment change is previewed too.
        context["previewed"] = exactjson.fingerprint([request.POST.get(name) for name in form.fields])
        if request.POST.get("save") == context["previewed"]:
            try:
                return _save(request, user, action, standing)
            except Conflict as refusal:
                context["refused"] = refusal
        context |= {
            "standing": standing,
            "past": history.of(standing),
            "fits": terms.share(standing, action) is not None,
        }
    return render(request, "standing/make.html", context, status=422 if form.errors else 200)


def _save(request: HttpRequest, user: User, action: Action, standing: Standing) -> HttpResponse:
    with writes.writing():
        if "digest" in request.POST:
            granted(verdicts.decide([(user, verdicts.Vote(action.pk, Verdict.APPROVE, request.POST["digest"]))])[0])
        granting.grant(standing, seen_binding=request.POST.get("binding", ""), by=user)
    messages.success(request, f"From now on, your standing approval answers for {action.tool} on those terms.")
    return redirect("standing")


def listing(request: HttpRequest) -> HttpResponse:
    user, has_ended = visitor(request), "ended" in request.GET
    rows = Standing.objects.exclude(pk__in=granting.unended()) if has_ended else granting.unended()
    page = Paginator(rows.select_related("owner", "agent").order_by("-pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"page": page, "entries": _described(list(page), user), "has_ended": has_ended}
    return render(request, "standing/list.html", context)


def _described(rows: Sequence[Standing], user: User) -> list[dict[str, Any]]:
    now, used = granting.as_now({row.tool for row in rows}), covering.used([row.pk for row in rows])
    return [
        {
            "standing": row,
            "status": granting.status(row, now.get(row.tool)),
            "is_used_up": used[row.pk].actions >= row.most_actions,
            "used": used[row.pk].actions,
            "total": row.amount and f"{amounts.shown(used[row.pk].amount)} of {amounts.shown(row.most_amount or 0)}",
            "binding": row.tool in now and row.owner_id == user.pk and terms.binding_of(now[row.tool]),
        }
        for row in rows
    ]


def change(request: HttpRequest, standing_id: str) -> HttpResponse:
    user = visitor(request)
    if "renew" in request.POST:
        renewed = granting.renew(standing_id, seen_binding=request.POST["renew"], by=user)
        messages.success(request, f"Renewed for {renewed.tool} as it is now.")
    elif "revoke" in request.POST:
        granting.revoke(standing_id, by=user)
        messages.success(request, "Revoked. What it covered and is still unsent will be put to reviewers.")
    return redirect("standing")


def ending(request: HttpRequest) -> HttpResponse:
    """A panel for the publishing page: `?tool=NAME`, any number of times."""
    visitor(request)
    return render(
        request, "standing/ending.html", {"ending": granting.ended_by_publishing(request.GET.getlist("tool"))}
    )
