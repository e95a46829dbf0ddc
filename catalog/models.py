from functools import cached_property, lru_cache, partial
from typing import Any

from django.db import models
from django.utils import timezone

from catalog.spec.channels import ContractSpec
from catalog.spec.services import ServiceSpec
from catalog.spec.tools import ToolSpec
from core import exactjson
from core.accounts.models import User
from core.due import Due
from core.fields import Code, ExactJSON, new_id

LOCK = "catalog"  # for `lock_names`: held by every transaction that changes the catalog


class Service(models.Model):
    name = models.CharField(max_length=128, unique=True)
    kind = models.CharField(max_length=10)
    destination = models.TextField()
    source = ExactJSON()  # as written, with {stored: true} in place of each literal credential
    secrets = ExactJSON(default=dict)  # those credentials, encrypted

    @property
    def ref(self) -> str:
        return f"service:{self.pk}"

    @property
    def revision(self) -> str:
        return exactjson.fingerprint(self.source, self.secrets)

    @cached_property
    def spec(self) -> ServiceSpec:
        return _service_spec(exactjson.encode(self.source))

    @cached_property
    def sandbox(self) -> "Service | None":
        """Never stored. It holds the sandbox's address and credentials, and nothing of the live ones."""
        if not (spec := self.spec.as_sandbox()):
            return None
        own = {
            place.removeprefix("sandbox."): token
            for place, token in self.secrets.items()
            if place.startswith("sandbox.")
        }
        return Service(name=self.name, kind=self.kind, destination=spec.destination, source=spec.written(), secrets=own)


class Tool(models.Model):
    name = models.CharField(max_length=128, unique=True)
    current = models.OneToOneField("Version", models.PROTECT, null=True, related_name="+")
    is_retired = models.BooleanField(default=False)
    upstream = ExactJSON(null=True)  # what its source said when it was last imported

    @property
    def ref(self) -> str:
        return f"tool:{self.pk}"


class Versions(models.Manager["Version"]):
    def live(self) -> models.QuerySet["Version"]:
        """Those that agents can call now."""
        return self.filter(tool__current=models.F("pk"), tool__is_retired=False)


class Version(models.Model):
    """A tool as it was published. It never changes, so actions can point to it and processes can cache it."""

    id = Code(primary_key=True, default=partial(new_id, "ver"))
    tool = models.ForeignKey(Tool, models.PROTECT, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    major = models.PositiveIntegerField(default=1)
    verdict = models.CharField(max_length=20, blank=True)  # against the version before
    service = models.ForeignKey(Service, models.PROTECT, related_name="versions")
    source = ExactJSON()  # as written
    complete = ExactJSON()  # with the service's defaults of that day filled in
    # Copied out of `complete`, so that thousands of tools can be searched without reading each one.
    description = models.TextField(blank=True)
    undo = models.CharField(max_length=20)
    relies_on = ExactJSON(default=list)
    loosened = ExactJSON(default=list)  # sentences: how it is less strict than the version before
    published_by = models.TextField()
    asked_by = models.TextField(blank=True)  # the first maintainer, when it took two
    published_at = models.DateTimeField(default=timezone.now)
    note = models.TextField(blank=True)

    objects = Versions()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tool", "number"], name="version_number_is_unique")]

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            raise TypeError("A published version can't be changed. Publish a new one.")
        super().save(**options)

    @property
    def spec(self) -> ToolSpec:
        return spec_of(self.pk)


class OldMajor(models.Model):
    """The last version of a major that a newer one has replaced."""

    version = models.OneToOneField(Version, models.PROTECT, primary_key=True, related_name="+")
    is_retired = models.BooleanField(default=False)
    why = models.TextField(blank=True)


class DataContract(models.Model):
    name = models.CharField(max_length=128)
    version = models.PositiveIntegerField()
    source = ExactJSON()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "version"], name="contract_version_is_unique")]

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"

    @cached_property
    def spec(self) -> ContractSpec:
        return ContractSpec.read(self.source)


class Unpublished(models.Model):
    revision = Code()  # new on every save, so that a stale form can be told
    saved_by = models.TextField()
    saved_at = models.DateTimeField(default=timezone.now)
    # A maintainer who wants this published and needs a second, and exactly what they were shown.
    asked_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+", db_index=False)
    asked_digest = Code(null=True)
    asked_note = models.TextField(blank=True)

    class Meta:
        abstract = True


class Draft(Unpublished):
    """A tool's next version while it is being written. It need not be valid, and no agent can call it."""

    tool = models.OneToOneField(Tool, models.CASCADE, primary_key=True, related_name="draft")
    service = models.ForeignKey(Service, models.PROTECT, related_name="drafts")
    source = ExactJSON()
    based_on = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+", db_index=False)
    description = models.TextField(blank=True)  # copied out of `source`, for searching
    suggestions = ExactJSON(default=list)  # [{kind, changes, why}]: nothing here counts until a maintainer confirms it
    upstream_changes = ExactJSON(default=list)  # [{key, old, new, kept}]: from the last re-import


class ServiceDraft(Unpublished):
    """A change to a service that loosens safety or needs a test run, held until it has been reviewed."""

    name = models.CharField(max_length=128, primary_key=True)
    sealed = models.TextField()  # the service as written, encrypted because it may hold credentials
    based_on = Code()  # the service's revision


class Suite(models.Model):
    """A tool's cases, and how well it must do on them."""

    tool = models.OneToOneField(Tool, models.CASCADE, primary_key=True, related_name="suite")
    source = ExactJSON()
    eased = models.TextField(blank=True)  # a line for each way in which they got easier since the tool was published


class Trial(Due):
    """One test run. While it is running, its due time is its worker's lease."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        PASSED = "passed"
        FAILED = "failed"
        STOPPED = "stopped", "Not finished"

    class Rehearsal(models.TextChoices):
        PASSED = "passed", "Passed its rehearsal"
        PARTIAL = "partial", "Partly rehearsed"
        FAILED = "failed", "Failed its rehearsal"

    id = Code(primary_key=True, default=partial(new_id, "tri"))
    tool = models.TextField()  # by name, since a file's tool can be tested before the catalog has it
    subject = ExactJSON()
    digest = Code(db_index=True)
    setup_digest = Code()
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    why = models.TextField(blank=True)
    checks = ExactJSON(default=list)  # [{part, name, result, why}]
    rehearsal = models.CharField(max_length=10, choices=Rehearsal, blank=True)
    started_by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(ended_at__isnull=False) | models.Q(due_at__isnull=False), name="trial_ends_or_is_due"
            )
        ]
        indexes = [
            models.Index(fields=["tool", "id"], name="trial_by_tool"),
            models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="trial_due"),
        ]

    @property
    def has_verdict(self) -> bool:
        return self.state in (self.State.PASSED, self.State.FAILED)


class Policy(models.Model):
    """What an admin has decided about publishing. There is at most one row."""

    needs_second_maintainer = models.BooleanField(default=False)


@lru_cache(maxsize=10_000)
def spec_of(version_id: str) -> ToolSpec:
    """A version with its schemas and rules compiled."""
    return ToolSpec.read(Version.objects.values_list("complete", flat=True).get(pk=version_id))


def spec_without_schemas(complete: dict[str, Any]) -> ToolSpec:
    """For reading many versions' answers, where compiling the schemas would take most of the time."""
    return ToolSpec.read(complete | {"input_schema": None, "output_schema": None})


@lru_cache(maxsize=1000)
def _service_spec(source: bytes) -> ServiceSpec:
    return ServiceSpec.read(exactjson.loads(source))
