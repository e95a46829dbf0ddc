"""One-time links: creating the first admin, setting a password, signing in to the demo."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from core.accounts import locks, people
from core.accounts.models import Actor, Link, User
from core.accounts.tokens import hashed
from core.audit.trail import record
from core.errors import NotFound
from core.writes import writing

LIFETIME = timedelta(days=3)


def make(purpose: Link.Purpose, user: User | None = None, *, by: Actor) -> str:
    """The address of a new link, which replaces any earlier one for the same person and purpose."""
    secret = secrets.token_urlsafe(32)
    with writing():
        if user:
            locks.hold_active(user)
        Link.objects.filter(purpose=purpose, user=user).delete()
        Link.objects.create(hash=hashed(secret), purpose=purpose, user=user, expires_at=timezone.now() + LIFETIME)
        record("link.made", user.ref if user else "setup", actor=by, purpose=purpose)
    return f"{settings.LASTCALL_URL}{reverse('link', args=[secret])}"


def find(secret: str) -> Link:
    """Look a link up without using it: mail scanners open links too."""
    link = Link.objects.filter(pk=hashed(secret), expires_at__gt=timezone.now()).select_related("user").first()
    if link is None or (link.purpose == Link.Purpose.FIRST_ADMIN and people.has_admin()):
        raise _spent()
    return link


def use(link: Link) -> None:
    """Spend a link, in the transaction that does what it allows."""
    if link.user:
        locks.hold(link.user)
    deleted, _ = Link.objects.filter(pk=link.pk).delete()
    if not deleted:
        raise _spent()


def _spent() -> NotFound:
    return NotFound("This link has expired or has already been used. Ask whoever runs Lastcall for a new one.")
