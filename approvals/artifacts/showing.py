"""An action's files as a person sees them. The browser is never left to interpret one as a page."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse

from approvals import access
from approvals.artifacts import files
from approvals.masking import masked
from approvals.models import Action, Artifact
from catalog.models import Version, spec_of
from catalog.spec.channels import TEXT_TYPES
from core import exactjson
from core.accounts.roles import visitor
from core.errors import NotFound


@dataclass(frozen=True)
class Shown:
    argument: str
    artifact: Artifact
    action: Action

    @property
    def has_secrets(self) -> bool:
        return self.action.spec.artifacts[self.argument].has_secrets

    @property
    def is_image(self) -> bool:
        return self.artifact.type in ("png", "jpg") and not self.has_secrets

    @property
    def text(self) -> str:
        artifact, schema = self.artifact, self.action.spec.artifacts[self.argument].content_schema
        if artifact.type not in TEXT_TYPES:
            return ""
        if schema and schema.marks:
            value = files.value_of(artifact.type, artifact.content)
            # Masks go by position, so they would miss the secrets in a file of another type or shape.
            is_fit = artifact.type != "txt" and not schema.problems(value, "file")
            return exactjson.dumps(schema.marks.masked(value), indent=2) if is_fit else ""
        return files.text_of(artifact.content)


def of(action: Action) -> list[Shown]:
    """`action` is masked already, so a file in a secret argument isn't found."""
    names = action.spec.artifacts if action.version_id else ()
    found = ((name, files.find(action.agent_id, action.arguments.get(name))) for name in names)
    return [Shown(name, artifact, action) for name, artifact in found if artifact]


def is_kept_from_people(reference: str) -> bool:
    """Whether an action has given this file to a tool that marks secret fields in it."""
    with_schemas = Version.objects.filter(complete__contains="content_schema").values_list("pk", flat=True)
    hiding = {pk: spec for pk in with_schemas if (spec := spec_of(pk)).has_secret_files}
    given = Action.objects.filter(tool__in={spec.name for spec in hiding.values()}, version__in=list(hiding))
    return given.filter(arguments__contains=reference).exists()


def download(request: HttpRequest, action_id: str, sha256: str) -> HttpResponse:
    """The address names the bytes, so a page that is out of date can't show another file than its own."""
    user = visitor(request)
    action = masked(access.seen_by(user, access.actions(user).filter(pk=action_id).first()))
    alike = [shown for shown in of(action) if shown.artifact.sha256 == sha256]
    if not alike or any(shown.has_secrets for shown in alike):
        raise NotFound("This action has no such file.")
    artifact = alike[0].artifact
    media_type = files.MEDIA_TYPES[artifact.type if alike[0].is_image else "bin"]
    # A spreadsheet would run the formulas in a .csv.
    name = f"{sha256[:12]}.{artifact.type}{'.txt' if artifact.type == 'csv' else ''}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "X-Content-Type-Options": "nosniff"}
    return HttpResponse(bytes(artifact.content), content_type=media_type, headers=headers)
