"""The page behind a one-time link. Only its form spends the link, because mail scanners open links too."""

from typing import Any

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from core.accounts import links, people
from core.accounts.models import OPERATOR, Link, Role, User
from core.accounts.pages.forms import FirstAdminForm, PasswordForm, posted
from core.accounts.signin import sessions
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
    form = FORMS[found.purpose](posted(request))
    if form.is_valid():
        try:
            user = _spend(found, form.cleaned_data)
        except (Conflict, Invalid) as refusal:  # the name can't be had, and the link is still unspent
            form.add_error("username" if "username" in form.fields else None, refusal.message)
        else:
            return sessions.begin(request, user, method="link")
    return render(request, "accounts/link.html", {"link": found, "form": form})


def _spend(link: Link, given: dict[str, Any]) -> User:
    with writing():
        links.use(link)
        user = link.user or people.add(given["username"], roles=[Role.ADMIN], by=OPERATOR)
        if "password" in given:
            people.set_password(user, given["password"], by=user)
        record("link.used", user.ref, actor=user, purpose=link.purpose)
    return user
