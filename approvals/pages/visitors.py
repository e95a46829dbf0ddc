"""The actor behind a page's request."""

from django.http import HttpRequest

from approvals import access
from core.accounts.models import User
from core.errors import Unauthenticated


def visitor(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise Unauthenticated("Sign in first.")
    return access.person(request.user)
