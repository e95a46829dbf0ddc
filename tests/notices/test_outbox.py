from collections import Counter
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.http import http_date
from standardwebhooks import Webhook

from approvals.models import Channel, Notice
from approvals.notices import letters, outbox
from core.writes import writing
from lastcall.worker import courier
from tests.harness import reply


def events(post):
    return [Webhook(post.secret).verify(request.body, dict(request.headers)) for request in post.web.ledger]


def test_a_webhook_gets_each_event_signed(post, office):
    post.add_webhook()
    action = office.propose('{"id": 9007199254740993}')
    post.deliver()
    office.decide(action, "reject")
    post.deliver()
    asked, closed = events(post)
    assert post.web.ledger[0].query == "token=in-the-url"
    assert (asked["type"], asked["data"]["arguments"]) == ("approval.requested", {"id": 9007199254740993})
    assert (closed["type"], closed["data"]["id"], closed["data"]["state"]) == ("approval.closed", action.pk, "rejected")


def test_with_no_channel_an_action_costs_no_query_and_no_row(channels_read_once, office):
    office.propose()
    with CaptureQueriesContext(connection) as queries:
        office.decide(office.propose(), "confirm")
    assert not [query for query in queries if "notice" in query["sql"] or "channel" in query["sql"]]


def test_a_notice_commits_with_its_cause_or_not_at_all(post, office):
    def propose_and_fail():
        with writing():
            office.propose()
            assert Notice.objects.count() == 1
            raise KeyError

    post.add_webhook()
    with pytest.raises(KeyError):
        propose_and_fail()
    assert Notice.objects.count() == 0


def test_a_failure_backs_off_under_one_id_then_stays_visible_until_it_is_retried(post):
    admin, _ = post.person("ada", roles=["admin"]), post.add_webhook()
    post.web.script(reply(429, headers={"Retry-After": "600"}), *[reply(500)] * 8)
    outbox.alert("Look")
    post.deliver()
    assert Notice.objects.get().due_at > timezone.now() + timedelta(minutes=5)
    for _ in range(10):
        post.deliver(hours=11)
    notice = Notice.objects.get()
    assert (notice.stage, [r.headers["webhook-id"] for r in post.web.ledger]) == ("failed", [notice.pk] * 9)
    assert "1 notice couldn&#x27;t be delivered" in admin.get("/inbox/").text
    assert "It answered 500." in admin.get("/notices/").text

    admin.post("/notices/act/", {"retry": notice.pk})
    post.deliver()
    assert Notice.objects.get().stage == "sent"
    assert "be delivered" not in admin.get("/inbox/").text
    post.deliver(days=31)
    assert not Notice.objects.exists()


def test_a_receiver_can_give_a_date_for_the_next_try(post):
    post.add_webhook()
    post.web.script(reply(503, headers={"Retry-After": http_date(timezone.now().timestamp() + 600)}))
    outbox.alert("Look")
    post.deliver()
    assert Notice.objects.get().due_at > timezone.now() + timedelta(minutes=5)


def test_a_signed_address_is_called_as_it_was_given(post):
    post.add_webhook("/hook?scope=%2Frun%3Anow&sig=a%2Bb%7E&team=é#part")
    outbox.alert("Look")
    post.deliver()
    assert post.web.ledger[0].query == "scope=%2Frun%3Anow&sig=a%2Bb%7E&team=%C3%A9"


def test_a_notice_whose_worker_died_is_sent_by_another(post):
    post.add_webhook()
    outbox.alert("Look")
    courier.claim(Counter())
    assert len(courier.claim(Counter())[1]) == 1
    post.deliver(minutes=5), post.deliver(minutes=5)
    assert [event["data"]["title"] for event in events(post)] == ["Look"]


def test_a_notice_that_cannot_be_written_holds_up_no_other(post, monkeypatch):
    post.add_webhook()
    for title in ("one", "bad", "two"):
        outbox.alert(title)
    write = letters.write
    monkeypatch.setattr(letters, "write", lambda notice: 1 / 0 if notice.details["title"] == "bad" else write(notice))
    post.deliver()
    assert sorted(event["data"]["title"] for event in events(post)) == ["one", "two"]
    assert "ZeroDivisionError" in Notice.objects.exclude(problem="").get().problem


def test_a_channel_that_is_busy_is_passed_over(post):
    busy, free = post.add_webhook(), post.add_webhook()
    for _ in range(20):
        outbox.alert("Look")
    courier.claim(Counter())
    _, sendings = courier.claim(Counter({busy.pk: courier.AT_ONCE}))
    assert [sending.notice.channel for sending in sendings] == [free] * courier.AT_ONCE


def test_a_channels_secrets_are_encrypted_and_never_shown_again(post):
    admin = post.person("ada", roles=["admin"])
    shown = admin.post("/notices/new/webhook/", {"url": f" {post.web.url}/private-path "})
    slack = {"address": "C123", "token": "xoxb-private", "signing_secret": "private" * 3}
    assert "private" not in admin.post("/notices/new/slack/", slack | {"address": "#ops"}).text
    admin.post("/notices/new/slack/", slack)
    hook, chat = Channel.objects.order_by("pk")
    admin.post(f"/notices/{chat.pk}/", {"address": "C456"})
    for channel in (hook, chat):
        admin.post("/notices/act/", {"test": channel.pk})
    post.deliver()

    post.secret = shown.context["secret"]
    to_hook, to_chat = sorted(post.web.ledger, key=lambda request: request.path, reverse=True)
    assert Webhook(post.secret).verify(to_hook.body, dict(to_hook.headers))["type"] == "test"
    assert (to_chat.json["channel"], to_chat.headers["Authorization"]) == ("C456", "Bearer xoxb-private")
    pages = [admin.get(f"/notices/{page}").text for page in ("", f"{hook.pk}/", f"{chat.pk}/")]
    for text in [*pages, str(list(Channel.objects.values()))]:
        assert "private" not in text
        assert post.secret not in text


@pytest.mark.parametrize(
    "url", ["ftp://example.test", "example.test", "http://a:b@example.test", "http://[", "http://a:x"]
)
def test_a_bad_address_is_refused_by_its_field(post, url):
    response = post.person("ada", roles=["admin"]).post("/notices/new/webhook/", {"url": url})
    assert (response.status_code, "Give an address" in response.text, Channel.objects.count()) == (422, True, 0)


def test_only_an_admin_sees_or_changes_channels(post, office):
    channel, other = post.add_webhook(), post.person("max", roles=["reviewer", "maintainer"])
    for page in ("", "new/slack/", f"{channel.pk}/"):
        assert other.get(f"/notices/{page}").status_code == other.post(f"/notices/{page}").status_code == 403
    assert other.post("/notices/act/", {"remove": channel.pk}).status_code == 403
    post.person("ada", roles=["admin"]).post("/notices/act/", {"remove": channel.pk})
    assert not Channel.objects.exists()
