"""Adding people, and changing what they may do."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError

from core import exactjson
from core.accounts import locks, names, tokens
from core.accounts.models import Actor, Link, Role, User
from core.audit.trail import record
from core.errors import Conflict, Invalid, NotFound
from core.sql import lock_names
from core.writes import writing

LOCK = "people"


def named(name: str, *, even_inactive: bool = False) -> User:
    names.ensure_valid(name := User.normalize_username(name))
    user = User.objects.filter(username__iexact=name).first()
    if user and (user.is_active or even_inactive):
        return user
    raise NotFound(f"There is no {'' if even_inactive else 'active '}person named {name}.")


def with_email(email: str) -> User | None:
    # Beyond ASCII, a database's idea of "the same but for case" takes in letters that spell another address.
    found = User.objects.filter(email__iexact=email).exclude(email="")
    return next((user for user in found if user.email.encode().lower() == email.encode().lower()), None)


def has_admin() -> bool:
    return User.objects.filter(is_admin=True).exists()


def add(name: str, *, roles: Collection[str], groups: Collection[str] = (), email: str = "", by: Actor) -> User:
    """Add a person who has no password yet. The first admin gets every role, so that one person can start alone."""
    names.ensure_valid(name := User.normalize_username(name))
    with writing():
        lock_names([LOCK])
        if User.objects.filter(username__iexact=name).exists():
            raise Conflict(f"There is already a person named {name}.", field="name")
        user = User(username=name)
        _assign(user, Role.values if Role.ADMIN in roles and not has_admin() else roles, groups, email)
        user.set_unusable_password()
        user.save()
        record("user.added", user.ref, actor=by, roles=user.roles, groups=user.groups)
    return user


def stamp(user: User) -> str:
    return exactjson.fingerprint(user.roles, user.groups, user.email)


def change(user: User, *, roles: Collection[str], groups: Collection[str], email: str, seen: str, by: Actor) -> None:
    """`seen` is the stamp of what the change began from, so a stale form can't give back a role that was taken away."""
    with _changing(user):
        if stamp(user) != seen:
            raise Conflict(f"Someone has changed {user.name}'s access meanwhile. Look at it afresh, and try again.")
        if Role.ADMIN not in roles:
            _ensure_not_last_admin(user)
        had_roles, had_groups, had_email = user.roles, user.groups, user.email
        _assign(user, roles, groups, email)
        user.save(update_fields=["email", "groups", *(f"is_{role}" for role in Role)])
        if user.roles != had_roles:
            record("user.roles_changed", user.ref, actor=by, roles=user.roles, was=had_roles)
        if user.groups != had_groups:
            record("user.groups_changed", user.ref, actor=by, groups=user.groups, was=had_groups)
        if user.email != had_email:
            record("user.email_changed", user.ref, actor=by)


def set_password(user: User, password: str, *, by: Actor) -> None:
    user.set_password(password)
    with writing():
        locks.hold_active(user)
        user.save(update_fields=["password"])
        user.links.filter(purpose=Link.Purpose.SET_PASSWORD).delete()
        record("user.password_set", user.ref, actor=by)


def deactivate(user: User, *, by: Actor) -> None:
    """End a person's access. Their approvals of actions that are still unsent no longer count."""
    with _changing(user):
        if not user.is_active:
            raise Conflict(f"{user.name} is already deactivated.")
        _ensure_not_last_admin(user)
        user.is_active = False
        user.set_unusable_password()  # which ends their sessions for good, even if they are reactivated
        user.save(update_fields=["is_active", "password"])
        user.links.all().delete()
        tokens.revoke_all(user, by=by)
        record("user.deactivated", user.ref, actor=by)


def reactivate(user: User, *, by: Actor) -> None:
    """Their roles, groups and two-step sign-in come back. Their password, sessions and tokens don't."""
    with _changing(user):
        if user.is_active:
            raise Conflict(f"{user.name} is already active.")
        user.is_active = True
        user.save(update_fields=["is_active"])
        record("user.reactivated", user.ref, actor=by)


@contextmanager
def _changing(user: User) -> Iterator[None]:
    """One change at a time, or two admins could each remove the other."""
    with writing():
        lock_names([LOCK])
        locks.hold(user)
        user.refresh_from_db()
        yield


def _ensure_not_last_admin(user: User) -> None:
    if list(User.objects.filter(is_admin=True, is_active=True)[:2]) == [user]:
        raise Conflict(f"{user.name} is the only admin. Make someone else an admin first.", field="roles")


def _assign(user: User, roles: Collection[str], groups: Collection[str], email: str) -> None:
    for group in groups:
        names.ensure_valid(group, field="groups")
    try:
        User._meta.get_field("email").clean(email, None)
    except ValidationError:
        raise Invalid(f"{email!r} is not an email address.", field="email") from None
    if (owner := with_email(email)) and owner != user:  # single sign-on knows people by their address
        raise Conflict(f"{owner.name} already has the address {email}.", field="email")
    user.email, user.groups = email, sorted(set(groups))
    for role in Role:
        setattr(user, f"is_{role}", role in roles)
