"""The one way into a session. A password, a link and single sign-on all end here, so none skips the second step."""

import time
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.utils import perform_login
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse

from core.accounts.models import System, User
from core.audit.trail import record
from core.errors import Forbidden
from core.writes import writing

RECENT = 600  # seconds
STRANGER = System("stranger", "someone signing in")


def begin(request: HttpRequest, user: User, *, method: str, next_url: str | None = None) -> HttpResponse:
    """Sign in someone who has passed the first step, or send them to the second."""
    logout(request)
    request.session["method"] = method
    response: HttpResponse = perform_login(request, user, redirect_url=next_url)
    return response


def is_recent(request: HttpRequest) -> bool:
    return bool(time.time() - request.session.get("signed_in_at", 0) < RECENT)


def ensure_recent(request: HttpRequest) -> None:
    """A browser left open must not be enough to take over the account."""
    if not is_recent(request):
        raise Forbidden(f"Nothing was changed. Sign in again, and then do this within {RECENT // 60} minutes.")


def record_failure(user: User, step: str) -> None:
    with writing():
        record("user.sign_in_failed", user.ref, actor=STRANGER, step=step)


class Adapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "too_many_login_attempts": "There have been too many wrong tries. Wait five minutes, then try again."
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def respond_user_inactive(self, request: HttpRequest, user: User) -> HttpResponse:
        raise Forbidden("This account has been deactivated. An admin can reactivate it.")

    def login(self, request: HttpRequest, user: User) -> None:
        if not user.is_active:  # allauth looks only before the second step
            self.respond_user_inactive(request, user)
        with writing():
            super().login(request, user)
            record("user.signed_in", user.ref, actor=user, method=request.session.pop("method"))
        request.session["signed_in_at"] = time.time()

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """The pages say what has happened themselves."""
