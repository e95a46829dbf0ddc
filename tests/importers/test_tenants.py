"""A tenant in a path is the service's to give."""

import pytest

from catalog.changes import publishing
from catalog.changes.plans import Unsound
from core.accounts.models import OPERATOR
from tests.actions.desk import Desk
from tests.importers.specs import api, call, fields, imported, publish_drafts

pytestmark = pytest.mark.django_db

SOURCE = api({"/tenants/{tenant_id}/orders/{order}": {"post": call("ship", body=fields("carrier"))}})
ARGUMENTS = {"order": "7", "carrier": "post"}


def pin(url, tenant):
    plan = publishing.plan({"services": [{"name": "depot", "url": url, "path": {"tenant_id": tenant}}]})
    publishing.publish(plan, by=OPERATOR)
    return plan


def test_it_is_asked_of_the_maintainer_and_no_agent_can_choose_another(destination):
    desk = Desk(destination)
    preview = imported(SOURCE, "depot", destination.url)
    assert list(preview.lacking) == [("path", "tenant_id")]
    with pytest.raises(Unsound, match="Edit depot, and give its value"):
        publish_drafts()
    pin(destination.url, "acme")
    publish_drafts()

    assert desk.propose("ship", ARGUMENTS | {"tenant_id": "other"}).state == "denied"
    assert desk.after_work(desk.approve(desk.propose("ship", ARGUMENTS))).state == "succeeded"

    [sent] = destination.writes
    assert (sent.path, sent.json) == ("/tenants/acme/orders/7", {"carrier": "post"})
    assert imported(SOURCE, "depot", "").to_draft == []
    assert publishing.plan(publishing.export()).tools == []


def test_what_was_approved_for_one_tenant_is_not_sent_to_another(destination):
    desk = Desk(destination)
    imported(SOURCE, "depot", destination.url)
    pin(destination.url, "acme")
    publish_drafts()
    action = desk.approve(desk.propose("ship", ARGUMENTS))

    assert [subject for subject, _ in pin(destination.url, "other").loosening] == ["tool ship"]

    desk.after_work(action)
    assert not [sent for sent in destination.writes if "other" in sent.path]
