"""One's own account: password, API token and two-step sign-in."""

from typing import Any

from allauth.mfa.totp.internal.auth import generate_totp_secret
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.safestring import mark_safe

from core.accounts import people, tokens
from core.accounts.models import User
from core.accounts.pages.forms import PasswordForm, TOTPForm, posted, refusals_on
from core.accounts.roles import visitor
from core.accounts.signin import sessions, totp
from core.errors import Forbidden, Invalid


def account(request: HttpRequest) -> HttpResponse:
    user = visitor(request)
    if request.method != "POST":
        return _page(request, user)
    if (do := request.POST.get("do")) != "revoke":
        sessions.ensure_recent(request)
    match do:
        case "password":
            if not user.has_usable_password():
                # Otherwise someone whom the provider has since shut out could have left themselves a way in.
                raise Forbidden("You sign in without a password. Only an admin's link can give you one.")
            if not (form := PasswordForm(request.POST)).is_valid():
                return _page(request, user, form=form)
            people.set_password(user, form.cleaned_data["password"], by=user)
            update_session_auth_hash(request, user)
            messages.success(request, "Your password is changed, and your other browsers are signed out.")
        case "token":
            return _page(request, user, token=tokens.rotate(user, by=user))
        case "revoke":
            tokens.revoke_all(user, by=user)
            messages.success(request, "Your API token no longer works.")
        case "totp_off":
            totp.turn_off(user, by=user)
            messages.success(request, "Two-step sign-in is off.")
        case _:
            raise Invalid("This form asks for nothing that Lastcall can do.")
    return redirect("account")


def _page(request: HttpRequest, user: User, **shown: Any) -> HttpResponse:
    context = {
        "form": PasswordForm(),
        "is_recent": sessions.is_recent(request),
        "has_totp": totp.is_on(user),
        "newest_token": user.tokens.order_by("created_at").last(),
    }
    return render(request, "accounts/account.html", context | shown)


def set_up_totp(request: HttpRequest) -> HttpResponse:
    user = visitor(request)
    if totp.is_on(user) or not sessions.is_recent(request):
        return redirect("account")
    form = TOTPForm(posted(request), initial={"secret": generate_totp_secret()})
    if form.is_valid():
        with refusals_on(form):
            codes = totp.turn_on(user, form.cleaned_data["secret"], form.cleaned_data["code"])
            return _page(request, user, recovery_codes="\n".join(codes))
    if "secret" in form.errors:
        return redirect("totp")
    adapter, secret = totp.Adapter(), form["secret"].value()
    picture = adapter.build_totp_svg(adapter.build_totp_url(user, secret))
    # Inline, as the policy allows no data: address. It is squares only, with none of the text that they encode.
    context = {"form": form, "secret": secret, "qr": mark_safe(picture[picture.index("<svg") :])}
    return render(request, "accounts/totp.html", context)
