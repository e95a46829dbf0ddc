"""A tool that comes or goes while something else relies on it."""

from functools import partial

import pytest

from approvals import pauses
from approvals.models import Pause
from catalog.changes import drafts, history, publishing
from catalog.models import Version
from core.accounts.models import OPERATOR
from core.errors import Conflict
from tests.races import overtaken

FILE = {"tools": [{"name": "ship", "service": "shop", "request": {"method": "POST", "path": "/ship"}}]}


@pytest.fixture
def maintainer(office):
    return office.person("max", "maintainer").user


def start(by):
    drafts.start("ship", "shop", by=by)


def discard(by):
    drafts.discard("ship", seen_revision=drafts.find("ship").revision, by=by)


@pytest.mark.parametrize(("before", "meanwhile"), [([], [start]), ([start], [discard]), ([start], [discard, start])])
def test_a_file_is_refused_if_a_new_tools_draft_came_or_went_while_it_was_checked(maintainer, before, meanwhile):
    for change in before:
        change(maintainer)
    plan = publishing.plan(FILE)
    for change in meanwhile:
        change(maintainer)

    with pytest.raises(Conflict, match="Someone else changed the catalog"):
        publishing.publish(plan, by=OPERATOR)

    publishing.publish(publishing.plan(FILE), by=OPERATOR)
    assert Version.objects.live().filter(tool__name="ship").exists()


def test_a_draft_of_another_tool_does_not_get_in_a_files_way(maintainer):
    plan = publishing.plan(FILE)
    drafts.start("pack", "shop", by=maintainer)

    publishing.publish(plan, by=OPERATOR)

    assert Version.objects.live().filter(tool__name="ship").exists()


@pytest.mark.django_db(transaction=True)
def test_a_check_of_a_service_is_refused_if_one_of_its_tools_is_retired_halfway(maintainer):
    check = partial(publishing.plan, {"services": [{"name": "shop", "url": "http://127.0.0.1:10"}]})
    retire = partial(history.retire, "charge", seen_revision=drafts.find("charge").revision, by=maintainer)

    refusal, _ = overtaken(check, retire, after='AS "service__name"')

    assert (type(refusal), refusal.message) == (Conflict, publishing.MOVED_ON)


def test_a_pause_can_be_ended_after_its_tool_was_discarded(maintainer):
    start(maintainer)
    pauses.pause(Pause.Scope.TOOL, "ship", by=maintainer)
    discard(maintainer)

    pauses.resume(Pause.Scope.TOOL, "ship", by=maintainer)

    assert not Pause.objects.exists()
