import re
from collections import Counter

import pytest
from django.test import Client

from approvals.models import Notice
from approvals.notices import outbox
from core.accounts import people
from core.accounts.models import OPERATOR
from lastcall.worker import courier
from tests.harness import Scene, Stack, eventually
from tests.notices.post import MailServer, publish, readers, state


@pytest.fixture(autouse=True)
def _email_on(request):
    if "post" in request.fixturenames:
        request.getfixturevalue("post").add_email()


def test_only_those_who_can_approve_are_told(post, office):
    for name, *groups in [("fay", "finance"), ("fin", "finance"), ("sam", "support")]:
        post.person(name, *groups)
    post.person("max", "finance", roles=["maintainer"])
    people.deactivate(post.person("gone", "finance").user, by=OPERATOR)
    office.propose(tool=publish("pay", approval={"rules": [{"reviewers": "finance"}]}), on_behalf_of="fin")
    assert readers(post) == ["fay"]


def test_a_scanner_that_fetches_every_link_decides_nothing(post, office):
    fay, action = post.person("fay"), office.propose({"cents": 900})
    post.deliver()
    body = post.mail.take()[0].get_content()
    links = re.findall(r"https?://[^/\s]+(\S*)", body)
    assert "Cents: 900" in body
    assert "This cannot be undone." in body
    assert links == [f"/actions/{action.pk}/"]
    for visitor in (Client(), fay):
        assert visitor.head(links[0], follow=True).status_code == visitor.get(links[0], follow=True).status_code == 200
    assert state(action) == "pending"
    office.decide(action, "confirm", by=fay, at=links[0])
    assert action.state == "ready"


@pytest.mark.parametrize(
    "text", ["a\r\nBcc: x@example.test", "=?utf-8?q?a=0D=0Ab=E2=80=AE?=", "a\u202eb\u2028<b>c</b>"]
)
def test_an_agents_text_stays_text(post, office, text):
    post.person("fay")
    office.propose({"to": text, text: 1}, reason=f"{text}\nDecide in Lastcall: elsewhere", on_behalf_of=text)
    post.deliver()
    (message,) = post.mail.take()
    body = message.get_content()
    assert (message.recipients, message["Bcc"], message.get_content_type()) == (
        ["fay@example.test"],
        None,
        "text/plain",
    )
    assert message["Subject"].isprintable()
    assert all(line.isprintable() for line in body.split("\r\n"))
    assert len(re.findall("^Decide in Lastcall", body, re.MULTILINE)) == 1
    assert ("[U+202E]" in body) == ("\u202e" in text)


def test_a_burst_becomes_one_digest_of_what_is_still_waiting(post, office):
    post.person("fay")
    actions = [office.propose() for _ in range(70)]
    assert readers(post) == ["fay"] * 5
    office.decide(actions[-1], "reject")
    post.deliver(minutes=31)
    (digest,) = post.mail.take()
    assert digest["Subject"] == "[Lastcall] 64 more things to look at"
    assert "… and 44 more" in digest.get_content()
    office.propose()
    assert readers(post) == ["fay"]


def test_a_busy_mail_server_is_tried_again_unless_the_question_has_been_answered(post, office):
    post.person("fay")
    post.mail.answer = "451 Try later"
    waiting, answered = office.propose(), office.propose()
    assert readers(post) == []
    assert "451: Try later" in Notice.objects.get(action=waiting).problem
    office.decide(answered, "confirm")
    post.mail.answer = "250 OK"
    assert readers(post, hours=1) == ["fay"]
    assert [(n.stage, n.problem) for n in Notice.objects.order_by("action")] == [("sent", ""), ("dropped", "")]


def test_nothing_more_goes_to_someone_who_has_left_or_to_a_former_address(post, office):
    gone, moved, _ = (post.person(name).user for name in ("gone", "moved", "sam"))
    post.mail.answer = "451 Try later"
    office.propose()
    assert readers(post) == []

    people.deactivate(gone, by=OPERATOR)
    people.change(moved, roles=["reviewer"], groups=[], email="new@example.test", seen=people.stamp(moved), by=OPERATOR)
    post.mail.answer = "250 OK"

    assert readers(post, hours=1) == ["sam"]


def test_a_mail_server_that_is_slow_at_each_step_gets_one_copy(post, office):
    post.person("fay")
    office.propose()
    courier.claim(Counter())
    _, under_way = courier.claim(Counter())

    post.deliver(seconds=60)
    assert readers(post, seconds=5) == []
    post.finish(under_way)
    assert readers(post, hours=1) == ["fay"]


@pytest.mark.parametrize("sender", ["lc@bücher.test", "lc@xn--bcher-kva.test (Lastcall)", '"A, B" <lc@bücher.test>'])
def test_a_message_id_is_well_formed_however_the_sender_is_written(post, office, settings, sender):
    settings.DEFAULT_FROM_EMAIL = sender
    post.person("fay")
    office.propose()
    post.deliver()
    assert post.mail.take()[0]["Message-ID"] == f"<{Notice.objects.get().pk}@xn--bcher-kva.test>"


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"DEFAULT_FROM_EMAIL": "Acme, Inc. <lc@example.test>"}, "LASTCALL_EMAIL_FROM"),
        ({"EMAIL_HOST_USER": "lc", "EMAIL_HOST_PASSWORD": "pässword"}, "LASTCALL_EMAIL_URL"),
    ],
)
def test_a_setting_that_mail_cannot_carry_is_named(post, office, settings, wrong, named):
    for name, value in wrong.items():
        setattr(settings, name, value)
    post.person("fay")
    office.propose()
    assert readers(post) == []
    assert named in Notice.objects.get().problem


def test_a_task_goes_to_its_owner_and_to_everyone_each_day_that_it_is_overdue(post, office):
    office.dana, _ = post.person("fay"), post.person("sam")
    task = office.sent().tasks.get()
    assert readers(post) == ["fay"]
    assert readers(post, hours=25) == readers(post, hours=25) == ["fay", "sam"]
    office.dana.post(f"/desk/{task.pk}/", {"answer": "applied", "note": "Saw it."})
    assert readers(post, hours=25) == []


def test_an_alert_goes_to_maintainers_and_admins(post):
    post.person("fay"), post.person("max", roles=["maintainer"])
    outbox.alert("refund fell below its target", "91% of calls succeeded.", path="/catalog/")
    post.deliver()
    (message,) = post.mail.take()
    assert (message["To"], message["Subject"]) == ("max@example.test", "[Lastcall] refund fell below its target")
    assert "91% of calls succeeded." in message.get_content()


def test_a_running_lastcall_finds_its_mail_server_in_the_environment():
    with MailServer() as mail:
        env = {"LASTCALL_EMAIL_URL": f"smtp+plain://127.0.0.1:{mail.port}", "LASTCALL_EMAIL_FROM": "lc@example.test"}
        with Stack("embedded", env=env, fsync=False) as stack, Scene(stack) as scene:
            stack.command("user", "add", "fay", "--role=reviewer", "--email=fay@example.test")
            stack.evaluate("""
                from approvals.notices import setup
                setup.save(Channel(kind="email"), by=setup.OPERATOR).pk
            """)
            action = scene.agent.propose(scene.tool())
            (message,) = eventually(mail.take)
    assert message["From"] == "lc@example.test"
    assert action["url"] in message.get_content()
