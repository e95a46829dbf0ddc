"""The admin's Notices page: the channels, who is who in Slack, and what was and wasn't delivered."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from approvals.models import Channel, Notice, SlackMember
from approvals.notices import setup
from approvals.notices.channels import email
from approvals.notices.forms import FORMS, MemberForm
from approvals.pages import live
from core.accounts.models import Role, User
from core.accounts.roles import visitor
from core.errors import Conflict, Invalid, NotFound
from core.wording import counted

MOST_LISTED = 30


def notices(request: HttpRequest) -> HttpResponse:
    admin = visitor(request, Role.ADMIN)
    form = MemberForm(request.POST or None)
    if form.is_valid():
        try:
            setup.link_slack(form.cleaned_data["person"], form.cleaned_data["member"], by=admin)
        except Conflict as refusal:
            form.add_error("member", refusal.message)
        else:
            return redirect("notices")
    watching = list(
        Notice.objects.filter(channel__isnull=False).order_by("-pk").values_list("pk", "due_at")[:MOST_LISTED]
    )
    status = 422 if form.is_bound else 200
    return live.page(request, "notices/notices.html", lambda: _context(form), watching=watching, status=status)


def _context(form: MemberForm) -> dict[str, Any]:
    channels = list(Channel.objects.select_related("agent").order_by("pk"))
    delivered = Notice.objects.filter(channel__isnull=False, problem="").exclude(stage=Notice.Stage.DIGESTED)
    return {
        "channels": channels,
        "kinds": {channel.kind for channel in channels},
        "sender": settings.EMAIL_HOST and settings.DEFAULT_FROM_EMAIL,
        "without_email": User.objects.reviewers().filter(email="").order_by("username"),
        "members": SlackMember.objects.select_related("user").order_by("user__username"),
        "form": form,
        "failing": _latest(setup.failing()),
        "failing_count": setup.failing().count(),
        "recent": _latest(delivered),
    }


def _latest(rows: QuerySet[Notice]) -> QuerySet[Notice]:
    return rows.select_related("channel__agent").order_by("-pk")[:MOST_LISTED]


def channel(request: HttpRequest, kind: str = "", channel_id: int | None = None) -> HttpResponse:
    admin = visitor(request, Role.ADMIN)
    found = get_object_or_404(Channel, pk=channel_id, agent=None) if channel_id else Channel(kind=kind)
    if found.kind not in FORMS:
        raise NotFound("There is no such kind of channel.")
    form, secret = FORMS[found.kind](found, request.POST or None), ""
    if form.is_valid():
        given = {name: form.cleaned_data[name] for name in form.secrets}
        found.group, found.address = form.cleaned_data["group"], form.cleaned_data.get("address", found.address)
        if given.get("url"):
            given["signing_secret"] = secret = setup.new_signing_secret()
        try:
            setup.save(found, by=admin, **given)
        except Invalid as refusal:
            form.add_error(refusal.details["field"], refusal.message)
        else:
            if secret:
                return render(request, "notices/secret.html", {"channel": found, "secret": secret})
            messages.success(request, "Saved. Send a test to be sure.")
            return redirect("notices")
    context = {"channel": found, "form": form, "clicks_url": f"{settings.LASTCALL_URL}{reverse('slack-click')}"}
    return render(request, "notices/channel.html", context, status=422 if form.is_bound else 200)


@require_POST
def act(request: HttpRequest) -> HttpResponse:
    """The page's buttons. Each is named for what it does, and its value says to what."""
    admin = visitor(request, Role.ADMIN)
    given = {name: value for name, value in request.POST.dict().items() if str(value).replace("_", "").isalnum()}
    if "email" in given:
        if not settings.EMAIL_HOST:
            raise Invalid(email.UNSET)
        setup.save(Channel(kind=Channel.Kind.EMAIL), by=admin)
        done = "Email is on."
    elif "test" in given:
        setup.send_test(_channel(given["test"]), by=admin)
        done = "A test is on its way. It is listed under the deliveries."
    elif "remove" in given:
        setup.remove(_channel(given["remove"]), by=admin)
        done = "The channel is removed."
    elif "unlink" in given:
        user = get_object_or_404(SlackMember, pk=given["unlink"]).user
        setup.link_slack(user, "", by=admin)
        done = f"{user.name} can no longer decide from Slack."
    elif which := given.get("retry") or given.get("dismiss"):
        chosen = setup.failing() if which == "all" else setup.failing().filter(pk=which)
        count = setup.answer_failures(chosen, retry="retry" in given, by=admin)
        done = f"{'Sending again' if 'retry' in given else 'Dismissed'}: {counted(count, 'notice')}."
    else:
        raise Invalid("Choose what to do.")
    messages.success(request, done)
    return redirect("notices")


def _channel(given: object) -> Channel:
    for found in Channel.objects.all():
        if str(found.pk) == given:
            return found
    raise NotFound("There is no such channel.")
