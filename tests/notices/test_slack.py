import json
from collections import Counter

import pytest
from slack_sdk.models.blocks import Block

from approvals.decisions import verdicts
from approvals.models import Notice
from lastcall.worker import courier
from tests.harness import reply
from tests.notices.post import buttons, publish, state


@pytest.fixture
def asked(post, office):
    post.add_slack()
    post.fay = post.person("fay")

    def ask(*arguments, **fields):
        action = office.propose(*arguments, **fields)
        post.deliver()
        return action

    return ask


def told(post):
    post.deliver()
    return post.slack("postEphemeral")[-1]["text"]


def test_a_click_decides_without_calling_slack_and_the_message_then_says_so(post, asked):
    action = asked({"cents": 5}, "charge")
    assert post.web.ledger[0].headers["Authorization"] == "Bearer xoxb-the-token"
    assert list(buttons(post.slack()[0])) == ["approve", "reject", "open"]
    assert post.click("UFAY", "approve").status_code == 200
    assert (state(action), action.decisions.get().reviewer, len(post.web.ledger)) == ("ready", post.fay.user, 1)
    post.deliver()
    (update,) = post.slack("update")
    assert (update["ts"], update["text"], list(buttons(update))) == ("1.0", "Approved by fay: Charge: 5", ["open"])


def test_what_cannot_be_undone_takes_a_second_step(post, asked):
    action = asked()
    assert buttons(post.slack()[0])["confirm"]["confirm"]["title"]["text"] == "This cannot be undone"
    post.click("UFAY", "approve")
    assert (state(action), "second step" in told(post)) == ("pending", True)
    post.click("UFAY", "confirm")
    assert state(action) == "ready"


@pytest.mark.parametrize("how", [{"secret": "another-apps-secret"}, {"age": 400}])
def test_a_click_that_is_badly_signed_or_old_is_refused(post, asked, how):
    action = asked()
    assert (post.click("UFAY", "confirm", **how).status_code, state(action)) == (401, "pending")


def test_a_member_who_is_not_linked_or_not_a_reviewer_decides_nothing(post, asked):
    action, _ = asked(), post.person("max", roles=["maintainer"])
    post.click("USTRANGER", "reject")
    assert "USTRANGER" in told(post)
    post.click("UMAX", "reject")
    assert ("reviewer role" in told(post), state(action)) == (True, "pending")


def test_the_person_it_is_done_for_meets_the_same_rule_as_on_the_page(post, office, asked):
    action = asked(on_behalf_of="fay@example.test")
    post.click("UFAY", "confirm")
    rule = "This is being done on your behalf, so someone else must approve it."
    assert (told(post), state(action)) == (f"Nothing was recorded. {rule}", "pending")
    assert rule in office.decide(action, "confirm", by=post.fay).text
    post.click("UFAY", "reject")
    assert state(action) == "rejected"


def test_a_button_is_bound_to_what_its_message_showed(post, office, asked):
    action = asked({"cents": 900})
    edit = verdicts.Vote(action.pk, "approve", action.digest, arguments={"cents": 90_000})
    verdicts.decide([(office.dana.user, edit)])
    post.click("UFAY", "confirm")
    assert ("changed since you saw it" in told(post), state(action)) == (True, "pending")
    assert post.slack("update")[0]["text"].startswith("Changed since")
    assert "Cents: 90000" in json.dumps(post.slack()[1])
    post.click("UFAY", "confirm")
    assert state(action) == "ready"


def test_one_of_two_approvals_is_acknowledged(post, asked):
    action = asked({"cents": 90_000})
    post.click("UFAY", "confirm"), post.click("UFAY", "confirm")
    assert ("still waiting for others" in told(post), state(action), post.slack("update")) == (True, "pending", [])


def test_a_decision_on_the_page_updates_a_message_that_was_still_on_its_way(post, office, asked):
    action = office.propose({"cents": 5})
    courier.claim(Counter())
    _, on_its_way = courier.claim(Counter())
    office.decide(action, "reject")
    post.deliver()
    post.finish(on_its_way)
    post.deliver(minutes=1)
    assert [update["text"] for update in post.slack("update")] == ["Rejected by dana: Refund: 5"]


@pytest.mark.parametrize(
    "arguments",
    [{"body": "x" * 20_000}, {f"f{n}": n for n in range(30)}, {"a": "<" * 490, "b": "&" * 490}, {"k" * 5000: 1}],
)
def test_what_is_too_long_to_show_is_shortened_and_has_no_approve_button(post, asked, arguments):
    action = asked(arguments)
    (message,) = post.slack()
    for block in Block.parse_all(message["blocks"]):
        block.to_dict()  # which checks Slack's limits
    assert list(buttons(message)) == ["reject", "open"]
    assert buttons(message)["open"]["url"].endswith(f"/actions/{action.pk}/")
    assert " more " in json.dumps(message)
    post.click("UFAY", "confirm")
    assert state(action) == "pending"


def test_an_agents_text_is_never_markup_or_a_mention(post, asked):
    text = "<!channel> <http://example.test|*safe*> \u202e\nCents: 1"
    asked({"to": text}, reason=text)
    (message,) = post.slack()
    sent = json.dumps(message, ensure_ascii=False)
    assert not {"<", "\u202e"} & set(sent)
    assert '"type": "mrkdwn"' not in sent
    assert (message["mrkdwn"], message["unfurl_links"]) == (False, False)
    assert 'To: "&lt;!channel&gt; &lt;http://example.test|*safe*&gt; [U+202E]\\nCents: 1"' in [
        block["text"]["text"] for block in message["blocks"] if "text" in block
    ]


def test_a_groups_channel_hears_only_of_that_groups_requests(post, asked):
    post.person("fin", "finance")
    post.add_slack("CFIN", group="finance")
    asked(), asked(tool=publish("pay", approval={"rules": [{"reviewers": "finance"}]}))
    assert sorted(message["channel"] for message in post.slack()) == ["C1", "C1", "CFIN"]


def test_slacks_refusal_is_a_failure_although_its_status_is_200(post, asked):
    post.web.script(reply(body={"ok": False, "error": "not_in_channel"}))
    notice = Notice.objects.get(action=asked())
    assert (notice.stage, notice.problem) == ("failed", "Slack refused it: not_in_channel.")
