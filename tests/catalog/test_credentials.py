"""A credential goes to its own destination, and nowhere else."""

import pytest
from django.core.management import CommandError

from catalog import credentials
from catalog.models import Service
from core.audit.models import Event

SECRET = "Bearer open-sesame"


def shop(value, url="http://127.0.0.1:9000"):
    return {"services": [{"name": "shop", "url": url, "headers": {"Authorization": value}}]}


def revealed():
    return credentials.reveal(Service.objects.get(), "headers")["Authorization"]


def test_a_literal_is_never_stored_shown_or_exported_in_the_clear(apply, catalog):
    printed = apply(shop(SECRET), "--dry-run") + apply(shop(SECRET)) + catalog("export")

    assert "sesame" not in f"{printed}{list(Service.objects.values())}{list(Event.objects.values())}"
    assert Service.objects.get().secrets["headers.Authorization"] not in printed
    assert apply(catalog("export")) == apply(shop(SECRET)) == "Nothing to change.\n"
    assert revealed() == SECRET


def test_a_new_literal_replaces_the_old(apply):
    apply(shop(SECRET))

    assert "another" not in apply(shop("another"), "--dry-run") + apply(shop("another"))
    assert revealed() == "another"


def test_a_stored_credential_does_not_follow_a_change_of_address(apply):
    apply(shop(SECRET))

    with pytest.raises(CommandError, match="Give the value again"):
        apply(shop({"stored": True}, url="http://127.0.0.1:9001"))


def test_credentials_reach_the_destination_and_a_missing_one_sends_nothing(scene):
    scene.service(headers={"Authorization": SECRET, "X-Key": {"env": "LASTCALL_SECRET_TEST"}})
    tool = scene.tool("look", undo="read_only", retry={"max_attempts": 1})
    scene.outcome(tool)

    scene.service(headers={"X-Key": {"env": "LASTCALL_SECRET_UNSET"}})
    action = scene.outcome(tool)

    [request] = scene.destination.ledger
    assert (request.headers["Authorization"], request.headers["X-Key"]) == (SECRET, "secret-from-the-environment")
    assert action["state"] == "failed"
    assert "LASTCALL_SECRET_UNSET is not set" in action["message"]
    assert "sesame" not in str(scene.stack.logs())
