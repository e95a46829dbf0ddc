"""The pause switch, as a page that lists every pause and as a panel for one thing."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.middleware import HtmxDetails

from approvals import access, pauses
from approvals.models import Pause
from core.accounts.roles import visitor
from core.errors import Invalid, NotFound


class Switch(forms.Form):
    scope = forms.ChoiceField(label="What to pause", choices=Pause.Scope)
    name = forms.CharField(required=False, help_text="Of the service, tool or agent.")
    why = forms.CharField(required=False, max_length=500, help_text="Everyone sees this until it is resumed.")


def page(request: HttpRequest) -> HttpResponse:
    user, refused = visitor(request), None
    form = Switch(request.POST or None)
    if form.is_valid():
        try:
            return _flip(request, form.cleaned_data)
        except (Invalid, NotFound) as refusal:
            refused = refusal
    listed = [(pause, access.may_resume(user, pause)) for pause in Pause.objects.order_by("paused_at")]
    context = {"form": form, "refused": refused, "listed": listed, "waiting": pauses.waiting().count()}
    return render(request, "oversight/pauses.html", context, status=422 if form.is_bound else 200)


def _flip(request: HttpRequest, given: dict[str, Any]) -> HttpResponse:
    scope = Pause.Scope(given["scope"])
    name = "" if scope == Pause.Scope.EVERYTHING else given["name"]
    subject = Pause(scope=scope, name=name).subject
    if "resume" in request.POST:
        pauses.resume(scope, name, by=visitor(request))
        messages.success(request, f"Resumed {subject}.")
    else:
        pauses.pause(scope, name, why=given["why"], by=visitor(request))
        messages.success(request, f"Paused {subject}. Calls that are already on their way will finish.")
    back = request.POST.get("next", "")
    return redirect(back if url_has_allowed_host_and_scheme(back, {request.get_host()}) and "/" in back else "pauses")


def panel(request: HttpRequest) -> HttpResponse:
    """For `?tool=NAME`, `?service=NAME` or `?agent=NAME`, and otherwise for everything."""
    user = visitor(request)
    scope = next((scope for scope in pauses.NAMED if scope in request.GET), Pause.Scope.EVERYTHING)
    wanted = Pause(scope=scope, name=request.GET.get(scope, ""))
    found = next((p for p in Pause.objects.filter(scope=scope) if p.name == wanted.name), None)
    context = {
        "pause": found or wanted,
        "may_resume": found and access.may_resume(user, found),
        "next": HtmxDetails(request).current_url,
    }
    return render(request, "oversight/switch.html", context)
