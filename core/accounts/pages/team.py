"""The admin's pages: everyone, an invitation, and one person."""

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.accounts import links, people, tokens
from core.accounts.models import Link, Role, User
from core.accounts.pages.forms import AccessForm, InviteForm, posted, refusals_on
from core.accounts.roles import visitor
from core.accounts.signin import sessions, totp
from core.errors import Invalid
from core.writes import writing


def everyone(request: HttpRequest) -> HttpResponse:
    visitor(request, Role.ADMIN)
    listed = User.objects.annotate(has_totp=Exists(Authenticator.objects.filter(user=OuterRef("pk"))))
    return render(request, "people/people.html", {"people": listed.order_by("-is_active", Lower("username"))})


def invite(request: HttpRequest) -> HttpResponse:
    admin, form = visitor(request, Role.ADMIN), InviteForm(posted(request), initial={"roles": [Role.REVIEWER]})
    if form.is_valid():
        with refusals_on(form):
            with writing():
                invited = people.add(**form.cleaned_data, by=admin)
                link = links.make(Link.Purpose.SET_PASSWORD, invited, by=admin)
            return _link_page(request, invited, link)
    return render(request, "people/invite.html", {"form": form})


def person(request: HttpRequest, user_id: int) -> HttpResponse:
    admin = visitor(request, Role.ADMIN)
    user = get_object_or_404(User, pk=user_id)
    initial = {"email": user.email, "roles": user.roles, "groups": ", ".join(user.groups), "seen": people.stamp(user)}
    form = AccessForm(initial=initial)
    if user == admin and request.method == "POST":  # as on their own account page
        sessions.ensure_recent(request)
    match request.POST.get("do"):
        case None:
            pass
        case "change":
            if (form := AccessForm(request.POST)).is_valid():
                with refusals_on(form):
                    people.change(user, **form.cleaned_data, by=admin)
                    return _done(request, user, f"{user.name}'s access is saved.")
        case "link":
            return _link_page(request, user, links.make(Link.Purpose.SET_PASSWORD, user, by=admin))
        case "reactivate":
            with writing():
                people.reactivate(user, by=admin)
                link = links.make(Link.Purpose.SET_PASSWORD, user, by=admin)
            return _link_page(request, user, link)
        case "deactivate":
            people.deactivate(user, by=admin)
            return _done(request, user, f"{user.name} is deactivated.")
        case "revoke":
            tokens.revoke_all(user, by=admin)
            return _done(request, user, f"{user.name}'s API tokens no longer work.")
        case "totp_off":
            totp.turn_off(user, by=admin)
            return _done(request, user, f"Two-step sign-in is off for {user.name}.")
        case _:
            raise Invalid("This form asks for nothing that Lastcall can do.")
    context = {"person": user, "form": form, "has_totp": totp.is_on(user), "token_count": user.tokens.count()}
    return render(request, "people/person.html", context)


def _done(request: HttpRequest, user: User, message: str) -> HttpResponse:
    messages.success(request, message)
    has_stepped_down = user == request.user and not user.is_admin
    return redirect("account") if has_stepped_down else redirect("person", user.pk)


def _link_page(request: HttpRequest, user: User, link: str) -> HttpResponse:
    context = {"person": user, "link": link, "lifetime": links.LIFETIME, "sso": settings.LASTCALL_OIDC}
    return render(request, "people/link.html", context)
