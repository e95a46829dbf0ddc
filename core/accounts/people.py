"""Adding and deactivating people."""

from collections.abc import Collection

from django.core.exceptions import ValidationError

from core.accounts import names, tokens
from core.accounts.models import Actor, Role, User
from core.audit.trail import record
from core.errors import Conflict, Invalid, NotFound
from core.sql import lock_names
from core.writes import writing


def named(name: str) -> User:
    names.ensure_valid(name := User.normalize_username(name))
    if user := User.objects.filter(username__iexact=name, is_active=True).first():
        return user
    raise NotFound(f"There is no active person named {name}.")


def has_admin() -> bool:
    return User.objects.filter(is_admin=True).exists()


def add(name: str, *, roles: Collection[str], groups: Collection[str] = (), email: str = "", by: Actor) -> User:
    """Add a person who has no password yet. The first admin gets every role, so that one person can start alone."""
    name = User.normalize_username(name)
    for label in (name, *groups):
        names.ensure_valid(label)
    try:
        User._meta.get_field("email").clean(email, None)
    except ValidationError:
        raise Invalid(f"{email!r} is not an email address.", field="email") from None
    with writing():
        lock_names(["people"])
        if User.objects.filter(username__iexact=name).exists():
            raise Conflict(f"There is already a person named {name}.", field="name")
        if Role.ADMIN in roles and not has_admin():
            roles = Role.values
        flags = {f"is_{role}": role in roles for role in Role.values}
        user = User(username=name, email=email, groups=sorted(set(groups)), **flags)
        user.set_unusable_password()
        user.save()
        record("user.added", user.ref, actor=by, roles=user.roles, groups=user.groups)
    return user


def set_password(user: User, password: str, *, by: Actor) -> None:
    user.set_password(password)
    with writing():
        user.save(update_fields=["password"])
        record("user.password_set", user.ref, actor=by)


def deactivate(user: User, *, by: Actor) -> None:
    """End a person's access. Their approvals of actions that are still unsent no longer count."""
    with writing():
        user.is_active = False
        user.save(update_fields=["is_active"])
        user.links.all().delete()
        tokens.revoke_all(user, by=by)
        record("user.deactivated", user.ref, actor=by)
