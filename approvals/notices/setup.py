"""An admin's changes to channels and callbacks. A secret goes in encrypted, and never comes out to a page."""

import base64
import secrets
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from yarl import URL

from approvals.models import Channel, Notice, SlackMember
from approvals.notices import outbox
from approvals.notices.delivery import KEPT_FOR
from core import due, encryption, writes
from core.accounts.models import OPERATOR, Actor, Agent, Role, User
from core.accounts.roles import person
from core.audit.trail import record
from core.errors import Conflict, Invalid, NotFound

Stage = Notice.Stage

REMOVED_AT_ONCE = 500  # notices. Workers wait meanwhile, and a busy channel has millions.


def _ensure_admin(actor: Actor) -> None:
    if actor != OPERATOR:
        person(actor, Role.ADMIN)


def _hold(channel: Channel) -> None:
    outbox.hold_channels(to_change=True)
    if channel.pk and not Channel.objects.filter(pk=channel.pk).exists():
        raise NotFound("That channel has been removed.")


def new_signing_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def save(channel: Channel, *, by: Actor, **given: str) -> Channel:
    """Add or change a channel. Each secret that is given replaces the stored one. A URL is one: many hold a token."""
    _ensure_admin(by)
    if url := given.get("url"):
        channel.address = _origin(url)
    channel.secrets = channel.secrets | {name: encryption.encrypt(text) for name, text in given.items() if text}
    with writes.writing():
        _hold(channel)
        if channel.kind == Channel.Kind.EMAIL and Channel.objects.filter(kind=channel.kind).exists():
            raise Conflict("Email is already on.")
        channel.save()
        _record("channel.saved", channel, by, kind=channel.kind, agent=channel.agent_id)
        outbox.channel_added()
    return channel


def _origin(url: str) -> str:
    try:
        address = URL(url)
        if (
            address.scheme in ("http", "https")
            and address.host
            and not (address.user or address.password or " " in url)
        ):
            return str(address.origin())
    except ValueError:
        pass
    raise Invalid("Give an address such as https://example.com/hook, with no password in it.", field="url")


def remove(channel: Channel, *, by: Actor) -> None:
    """What it had yet to deliver goes with it."""
    _ensure_admin(by)
    while True:
        with writes.writing():
            _hold(channel)
            oldest = list(channel.notices.order_by("created_at").values_list("pk", flat=True)[:REMOVED_AT_ONCE])
            if len(oldest) < REMOVED_AT_ONCE:
                _record("channel.removed", channel, by)
                channel.delete()
                return
            Notice.objects.filter(pk__in=oldest).delete()


def set_callback(agent: Agent, url: str, *, by: Actor) -> str:
    """Have the agent called at `url`. Returns a new signing secret, which can't be read again."""
    _origin(url := url.strip())
    with writes.writing():
        outbox.hold_channels(to_change=True)
        channel = Channel.objects.filter(agent=agent).first() or Channel(kind=Channel.Kind.WEBHOOK, agent=agent)
        save(channel, by=by, url=url, signing_secret=(secret := new_signing_secret()))
    return secret


def clear_callback(agent: Agent, *, by: Actor) -> None:
    _ensure_admin(by)
    for channel in Channel.objects.filter(agent=agent):
        remove(channel, by=by)


def send_test(channel: Channel, *, by: User) -> None:
    _ensure_admin(by)
    is_email = channel.kind == Channel.Kind.EMAIL
    if is_email and not by.email:
        raise Invalid("A test goes to your own email address, and you have none.")
    words = {"title": f"A test from {by.name}", "text": "Notices from Lastcall will arrive here."}
    with writes.writing():
        _hold(channel)
        to = by.email if is_email else ""
        outbox.add(Notice.Topic.TEST, stage=Stage.QUEUED, channel=channel, recipient=to, details=words)


def failing() -> QuerySet[Notice]:
    """The deliveries whose last attempt failed, whether or not there will be another."""
    return Notice.objects.exclude(problem="")


def answer_failures(notices: QuerySet[Notice], *, retry: bool, by: Actor) -> int:
    """Send these again now, or give up on them."""
    _ensure_admin(by)
    with writes.writing():
        rows = list(
            notices.filter(stage__in=(Stage.QUEUED, Stage.FAILED)).select_for_update(no_key=True, skip_locked=True)
        )
        for notice in rows:
            if retry:
                due.schedule(notice, timezone.now(), stage=Stage.QUEUED, attempts=0)
            else:
                due.schedule(notice, timezone.now() + KEPT_FOR, stage=Stage.DROPPED, problem="")
        record("notices.retried" if retry else "notices.dismissed", "notices", actor=by, count=len(rows))
    return len(rows)


def link_slack(user: User, member_id: str, *, by: Actor) -> None:
    """With no id, the person can no longer decide from Slack."""
    _ensure_admin(by)
    with writes.writing():
        outbox.hold_channels(to_change=True)
        if other := SlackMember.objects.filter(pk=member_id).exclude(user=user).first():
            raise Conflict(f"{member_id} is already {other.user.name}.")
        SlackMember.objects.filter(user=user).delete()
        if member_id:
            SlackMember.objects.create(pk=member_id, user=user)
        record("user.slack_linked", user.ref, actor=by, member=member_id)


def _record(event: str, channel: Channel, by: Actor, **data: Any) -> None:
    record(event, f"channel:{channel.pk}", actor=by, **data)
