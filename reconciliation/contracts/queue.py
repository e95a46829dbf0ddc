"""The queue of samples: one at a time, pass or fail."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from approvals import access
from approvals.masking import masked
from core import exactjson
from core.accounts.roles import visitor
from core.errors import Conflict, Invalid
from reconciliation import samples


def queue(request: HttpRequest) -> HttpResponse:
    user = visitor(request)
    if request.method == "POST":
        access.reviewer(user)
        if (verdict := request.POST.get("verdict")) not in ("pass", "fail"):
            raise Invalid("The verdict must be pass or fail.")
        sample_id, note = exactjson.storable(request.POST.get("sample", "")), request.POST.get("note", "")
        try:
            samples.judge(sample_id, passed=verdict == "pass", note=note, by=user)
        except Conflict as refusal:
            messages.error(request, f"{refusal.message} Your verdict wasn't recorded.")
        return redirect(request.get_full_path())

    # Newest first, since health is about how the tool is doing now.
    waiting, before = samples.waiting(user), exactjson.storable(request.GET.get("before", ""))
    rest = waiting.filter(pk__lt=before) if before else waiting
    sample = rest.select_related("action__agent", "version").order_by("-pk").first()
    context = {"sample": sample, "call": sample and masked(sample.action), "count": waiting.count()}
    return render(request, "contracts/samples.html", context)
