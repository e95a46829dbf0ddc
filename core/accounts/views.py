"""The page behind a one-time link. Only its form spends the link, because mail scanners open links too."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from core.accounts import links, people
from core.accounts.forms import FirstAdminForm, PasswordForm
from core.accounts.models import OPERATOR, Link, Role, User
from core.audit.trail import record
from core.errors import Conflict, Invalid
from core.writes import writing

FORMS: dict[str, type[forms.Form]] = {
    Link.Purpose.FIRST_ADMIN: FirstAdminForm,
    Link.Purpose.SET_PASSWORD: PasswordForm,
    Link.Purpose.SIGN_IN: forms.Form,
}


@login_not_required
def link(request: HttpRequest, secret: str) -> HttpResponse:
    found = links.find(secret)
    form = FORMS[found.purpose](request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            user = _spend(found, form.cleaned_data)
        except (Conflict, Invalid) as refusal:  # the name can't be had, and the link is still unspent
            form.add_error("username", refusal.message)
        else:
            login(request, user)
            return redirect(settings.LOGIN_REDIRECT_URL)
    return render(request, "accounts/link.html", {"link": found, "form": form})


def _spend(link: Link, given: dict[str, Any]) -> User:
    with writing():
        links.use(link)
        user = link.user or people.add(given["username"], roles=[Role.ADMIN], by=OPERATOR)
        if "password" in given:
            people.set_password(user, given["password"], by=user)
        record("link.used", user.ref, actor=user, purpose=link.purpose)
    return user
