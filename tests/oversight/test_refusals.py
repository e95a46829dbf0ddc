"""From the desk, a maintainer turns an error into a rule."""

import pytest

from catalog.expressions import Scope
from catalog.models import Draft
from catalog.spec.tools import Outcomes
from core import exactjson
from reconciliation.refusals import rule_for


@pytest.mark.parametrize(
    ("status", "text", "rule"),
    [
        (500, '{"error": {"code": "card_declined"}}', 'status == 500 && result.error.code == "card_declined"'),
        (200, '{"ok": false, "error": "not_in_channel"}', 'status == 200 && result.error == "not_in_channel"'),
        (500, '{"errors": [{"code": 21211}]}', "status == 500 && result.errors[0].code == 21211"),
        (None, "Access denied for '/a/1'", 'is_error && text.contains("Access denied for")'),
        (500, '{"error": "Größe 12 ist ausverkauft"}', 'status == 500 && text.contains("ist ausverkauft")'),
        (503, "", "status == 503"),
    ],
)
def test_the_rule_is_narrow_and_matches_the_reply_it_came_from(status, text, rule):
    assert rule_for(status, text) == rule
    reply = Scope(status=status, text=text, result=exactjson.parse_reply(text), is_error=status != 200)
    assert Outcomes.read({"refused_when": rule}).refused_when.test(reply) is True


@pytest.mark.parametrize(("status", "text"), [(None, ""), (200, "{}")])
def test_silence_and_a_bare_success_are_never_offered_as_refusals(status, text):
    assert rule_for(status, text) is None


def test_only_a_maintainer_drafts_it_and_the_task_stays_open(office):
    action, maintainer = office.sent(), office.person("max", "maintainer")
    action.attempts.update(status=503, branch="in_doubt")
    page = f"/desk/{action.tasks.get().pk}/"
    assert ["Treat this error" in client.get(page).text for client in (maintainer, office.dana)] == [True, False]
    assert office.dana.post(page, {"refusal": "status == 503"}).status_code == 403

    assert maintainer.post(page, {"refusal": "status == 503"}).url == "/catalog/tools/refund/edit/"
    assert Draft.objects.get().source["outcomes"] == {"refused_when": "status == 503"}
    assert action.tasks.get().closed_at is None
