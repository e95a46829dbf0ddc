"""Changing a service from its page. A change that loosens safety, or needs a test run, is held for review."""

import secrets
from dataclasses import dataclass
from typing import Any

from cryptography.fernet import InvalidToken

from catalog.changes import drafts, publishing, reviews
from catalog.changes.plans import Plan
from catalog.contracts import gate
from catalog.models import Service, ServiceDraft
from core import encryption, exactjson, writes
from core.accounts.models import Actor
from core.audit.trail import record
from core.errors import Conflict, Forbidden


@dataclass(frozen=True)
class Held:
    draft: ServiceDraft
    plan: Plan

    @property
    def digest(self) -> str:
        tools = {change.tool.name: change.digest for change in self.plan.tools}
        return exactjson.fingerprint(self.draft.revision, [change.loosens for change in self.plan.services], tools)


def ensure_unchanged(service: Service | None, seen_revision: str) -> None:
    if service and not seen_revision:
        raise Conflict(f"There is already a service named {service.name}.")
    if service and service.revision != seen_revision:
        raise Conflict(f"Someone else changed {service.name} after you opened this page.")


def save(source: dict[str, Any], *, seen_revision: str, by: Actor) -> bool:
    """Returns False if the change was held. `seen_revision` is empty for a new service."""
    plan, name = publishing.plan({"services": [source]}), source["name"]
    with drafts.changing(by) as maintainer:
        exposed = [variable for change in plan.services for variable in change.exposes]
        if exposed and not maintainer.is_admin:
            raise Forbidden(f"Only an admin can have {exposed[0]} sent somewhere new. Ask one, or type the credential.")
        earlier = Service.objects.filter(name=name).first()
        ensure_unchanged(earlier, seen_revision)
        if waiting := ServiceDraft.objects.filter(name=name).first():
            raise Conflict(f"{waiting.saved_by} has a change to {name} waiting. Publish or discard that first.")
        if not (earlier and (plan.loosening or gate.held_back(plan))):
            publishing.publish(plan, by=by)
            return True
        sealed, revision = encryption.encrypt(exactjson.dumps(source)), secrets.token_hex(8)
        writes.insert(
            ServiceDraft(name=name, sealed=sealed, based_on=seen_revision, revision=revision, saved_by=by.name)
        )
        record("service.drafted", earlier.ref, actor=by, name=earlier.name)
        return False


def review(service: Service, draft: ServiceDraft) -> Held:
    if draft.based_on != service.revision:
        raise Conflict(f"{service.name} was changed after this was drafted. Discard it, and make the change again.")
    try:
        source = exactjson.parse(encryption.decrypt(draft.sealed))
    except InvalidToken:
        raise Conflict("This was encrypted with a key that this server lacks. Discard it, and make it again.") from None
    held = Held(draft, publishing.plan({"services": [source]}))
    asked_by = reviews.asker(draft, held.digest)
    for _, change in held.plan.loosening:
        change.asked_by = asked_by
    return held


def publish(service: Service, held: Held, *, seen_digest: str, note: str, by: Actor) -> bool:
    """Returns False if a second maintainer is needed, and has now been asked for."""
    reviews.ensure_explained(held.plan, note)
    with drafts.changing(by) as maintainer:
        row = ServiceDraft.objects.filter(name=service.name, revision=held.draft.revision)
        if held.digest != seen_digest or not row.exists():
            raise Conflict(reviews.CHANGED)
        if held.plan.lacks_a_second(by):
            row.update(asked_by=maintainer, asked_digest=held.digest, asked_note=note)
            record("service.second_asked", service.ref, actor=by, name=service.name)
            return False
        publishing.publish(held.plan, by=by, note=note)
        row.delete()
        return True


def discard(service: Service, *, seen_revision: str, by: Actor) -> None:
    with drafts.changing(by):
        draft = ServiceDraft.objects.filter(name=service.name).first()
        if not draft or draft.revision != seen_revision:
            raise Conflict("That change is no longer the one that is waiting.")
        draft.delete()
        record("service.draft_discarded", service.ref, actor=by, name=service.name)
