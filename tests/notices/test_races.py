"""An admin changes a channel while a worker, or a second click, is at work on it."""

from collections import Counter
from functools import partial

import pytest

from approvals.models import Channel, Notice, SlackMember
from approvals.notices import outbox, setup
from core.accounts.models import OPERATOR
from core.audit.models import Event
from core.errors import Conflict, NotFound
from lastcall.worker import courier
from tests.races import during

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def no_other_process_to_tell(monkeypatch):
    monkeypatch.setattr(outbox, "FRESH_FOR", 0)


def remove(channel):
    setup.remove(Channel(pk=channel.pk), by=OPERATOR)


def test_a_channel_is_removed_while_a_worker_routes_to_it(post):
    channel = post.add_webhook()
    outbox.alert("Look")

    during(partial(courier.claim, Counter()), partial(remove, channel))

    assert not Channel.objects.exists()
    assert not Notice.objects.exists()


def test_a_worker_routes_to_the_other_channels_while_one_is_being_removed(post, caplog):
    going, staying = post.add_webhook(), post.add_webhook()
    outbox.alert("Look")

    during(partial(remove, going), partial(courier.claim, Counter()))

    assert [notice.channel for notice in Notice.objects.all()] == [staying]
    assert not caplog.records


def test_a_channel_that_is_being_removed_is_not_tested_saved_or_removed_again(post):
    admin = post.person("ada", roles=["admin"]).user
    for late in (setup.send_test, setup.save, setup.remove):
        channel = post.add_webhook()
        with pytest.raises(NotFound, match="has been removed"):
            during(partial(remove, channel), partial(late, channel, by=admin))

    assert not Channel.objects.exists()
    assert Event.objects.filter(kind="channel.removed").count() == 3


def test_a_click_on_a_channel_that_is_being_removed_decides_nothing(post, office):
    channel, action = post.add_slack(), office.propose()
    post.person("ada")
    post.deliver()

    during(partial(remove, channel), partial(post.click, "UADA", "reject"))

    action.refresh_from_db()
    assert (action.state, Notice.objects.count()) == ("pending", 0)


def test_turning_email_on_twice_at_once_says_that_it_is_on(post):
    with pytest.raises(Conflict, match="already on"):
        during(post.add_email, post.add_email)


def test_of_two_callbacks_set_at_once_the_later_stands(post, office):
    def set_to(path):
        return partial(setup.set_callback, office.agent, f"{post.web.url}{path}", by=OPERATOR)

    during(set_to("/first"), set_to("/second"))

    assert Channel.objects.get().secret("url") == f"{post.web.url}/second"


def test_a_member_of_slack_is_linked_twice_at_once(post):
    link = partial(setup.link_slack, post.person("ada").user, "UOTHER", by=OPERATOR)

    during(link, link)

    assert SlackMember.objects.get().pk == "UOTHER"


def test_a_channel_with_a_long_history_goes_a_part_at_a_time(post, monkeypatch):
    monkeypatch.setattr(setup, "REMOVED_AT_ONCE", 2)
    going, staying = post.add_webhook(), post.add_webhook()
    for n in range(5):
        outbox.alert(f"Look {n}")
    post.deliver()

    remove(going)

    assert [notice.channel for notice in Notice.objects.all()] == [staying] * 5
    assert list(Channel.objects.all()) == [staying]
