"""The pages on the way in: a password or single sign-on, then a code."""

from allauth.account.stages import LoginStageController
from allauth.account.utils import get_next_redirect_url
from allauth.mfa.internal.constants import LoginStageKey
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from core.accounts.pages.forms import CodeForm, SignInForm, posted
from core.accounts.signin import sessions, totp
from core.errors import Conflict


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    form, next_url = SignInForm(request, posted(request)), get_next_redirect_url(request)
    if form.is_valid():
        return sessions.begin(request, form.get_user(), method="password", next_url=next_url)
    return render(request, "accounts/sign_in.html", {"form": form, "next": next_url, "sso": settings.LASTCALL_OIDC})


@login_not_required
def second_step(request: HttpRequest) -> HttpResponse:
    if (stage := LoginStageController.enter(request, LoginStageKey.MFA_AUTHENTICATE.value)) is None:
        return redirect("sign-in")
    form = CodeForm(posted(request), user=stage.login.user)
    try:
        if not form.is_valid():
            return render(request, "accounts/code.html", {"form": form})
        form.save()
    except (ObjectDoesNotExist, DatabaseError):  # allauth expects an authenticator to stay while it checks a code
        if totp.is_on(stage.login.user):
            raise
        raise Conflict("Two-step sign-in has just been turned off for you. Sign in again.") from None
    request.session["method"] += f", {form.authenticator.type}"
    response: HttpResponse = stage.exit()
    return response


@login_not_required
@require_GET
def to_provider(request: HttpRequest) -> HttpResponse:
    """Reached by a link: under `form-action 'self'`, a browser won't follow a form's redirect to another site."""
    from core.accounts.signin import sso  # slow to import, and most servers never use it

    return sso.leave(request, get_next_redirect_url(request))


@login_not_required
@require_GET
def from_provider(request: HttpRequest) -> HttpResponse:
    from core.accounts.signin import sso

    return sso.come_back(request)
