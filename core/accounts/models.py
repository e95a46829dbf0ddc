"""People, agents, and the secrets by which they are known."""

from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import check_password, make_password
from django.db import models
from django.utils import timezone

from core.fields import Code, ExactJSON


class Role(models.TextChoices):
    REVIEWER = "reviewer"
    MAINTAINER = "maintainer"
    ADMIN = "admin"


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        # Phones capitalise the first letter of a name.
        return self.get(username__iexact=username)

    def reviewers(self) -> models.QuerySet["User"]:
        return self.filter(is_active=True, is_reviewer=True)


class User(AbstractBaseUser):
    username = models.CharField(max_length=150, unique=True)
    email = models.EmailField(blank=True)
    is_active = models.BooleanField(default=True)
    is_reviewer = models.BooleanField(default=False)
    is_maintainer = models.BooleanField(default=False)
    is_admin = models.BooleanField(default=False)
    groups = ExactJSON(default=list)  # the names that approval rules give as `reviewers`
    created_at = models.DateTimeField(default=timezone.now)

    objects = UserManager()

    USERNAME_FIELD = "username"

    @property
    def name(self) -> str:
        return self.username

    @property
    def ref(self) -> str:
        return f"user:{self.pk}"

    @property
    def roles(self) -> list[Role]:
        return [role for role in Role if getattr(self, f"is_{role}")]

    def check_password(self, raw_password: str | None) -> bool:
        """Django would store the stronger hash of an old password even over a newer password."""

        def strengthen(password: str) -> None:
            unchanged = User.objects.filter(pk=self.pk, password=self.password)
            self.password = make_password(password)
            unchanged.update(password=self.password)

        return check_password(raw_password, self.password, strengthen)


class Agent(models.Model):
    name = models.CharField(max_length=150, unique=True)
    tools = ExactJSON(default=list)  # the allow-list, as globs
    invariants = ExactJSON(null=True)  # its conditions and budgets, as written
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)
    # After a restore from backup it may ask again, under a key that was lost, for something that has been done.
    restored_at = models.DateTimeField(null=True)
    watched_until = models.DateTimeField(null=True)

    @property
    def ref(self) -> str:
        return f"agent:{self.pk}"

    def was_restored_since(self, at: datetime) -> bool:
        return self.restored_at is not None and at < self.restored_at

    def may_call(self, tool: str) -> bool:
        return self.is_active and any(fnmatchcase(tool, glob) for glob in self.tools)


@dataclass(frozen=True)
class System:
    """An actor that is a part of Lastcall."""

    ref: str
    name: str


WORKER = System("worker", "Lastcall")
OPERATOR = System("cli", "the command line")

Actor = User | Agent | System


class Token(models.Model):
    """A bearer token. Only its hash is kept."""

    hash = Code(primary_key=True)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="tokens")
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="tokens")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(user=None) ^ models.Q(agent=None), name="token_has_exactly_one_holder"
            )
        ]

    @property
    def label(self) -> str:
        """Tells a holder's tokens apart, and gives nothing away."""
        return str(self.hash)[:8]


class Link(models.Model):
    """A link that works once. Only its hash is kept."""

    class Purpose(models.TextChoices):
        FIRST_ADMIN = "first_admin"
        SET_PASSWORD = "set_password"
        SIGN_IN = "sign_in"

    hash = Code(primary_key=True)
    purpose = models.CharField(max_length=20, choices=Purpose)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="links")
    expires_at = models.DateTimeField()


class Memo(models.Model):
    """Something that sign-in must remember for a few minutes: recent failures, or a code that has been used."""

    key = Code(primary_key=True)
    value = models.JSONField()
    expires_at = models.DateTimeField(db_index=True)
