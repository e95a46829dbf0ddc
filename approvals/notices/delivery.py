"""Sending a notice: its lease, its attempt, and what follows a failure. It may arrive twice, but is never lost."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.utils import timezone

from approvals.models import Channel, Notice
from approvals.notices import outbox
from approvals.notices.channels import email, slack, webhook
from approvals.notices.channels.posting import TIMEOUT, Undelivered
from approvals.notices.letters import Letter
from catalog.connectors.http import Http
from core import due, exactjson, writes
from core.wording import shortened

Stage, Topic = Notice.Stage, Notice.Topic

SENDERS = {Channel.Kind.EMAIL: email.send, Channel.Kind.SLACK: slack.send, Channel.Kind.WEBHOOK: webhook.send}
BACKOFF = [timedelta(seconds=seconds) for seconds in (1, 10, 60, 300, 1800, 7200, 18_000, 36_000)]
KEPT_FOR = timedelta(days=30)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sending:
    notice: Notice
    letter: Letter

    async def make(self, http: Http) -> Any:
        """The channel's receipt, or an `Undelivered`."""
        channel = self.notice.channel
        assert channel is not None
        try:
            return await SENDERS[Channel.Kind(channel.kind)](channel, self.notice, self.letter, http)
        except Undelivered as failure:
            return failure
        except InvalidToken:
            return Undelivered("Its secrets were stored under another LASTCALL_KEY. Enter them again.")
        except Exception as error:
            log.exception("Sending the notice %s failed.", self.notice.pk)
            return Undelivered(f"Lastcall failed while sending it ({type(error).__name__}). See the worker's log.")


def start(notice: Notice, letter: Letter | None) -> Sending | None:
    """Lease a locked notice, unless there is nothing to say or nobody to say it to."""
    is_email = notice.channel is not None and notice.channel.kind == Channel.Kind.EMAIL
    post = notice.parent if notice.topic == Topic.CLOSED else None
    if post and post.stage == Stage.SENDING:  # the message to edit is still on its way
        due.schedule(notice, timezone.now() + BACKOFF[0])
    elif letter is None or (post and not post.receipt) or (is_email and not email.is_known(notice.recipient)):
        _end(notice, Stage.DROPPED, problem="")
    else:
        lease = timezone.now() + (email.LONGEST if is_email else TIMEOUT) + settings.LASTCALL_LEASE_MARGIN
        due.schedule(notice, lease, stage=Stage.SENDING, attempts=notice.attempts + 1)
        return Sending(notice, letter)
    return None


def record(finished: Sequence[tuple[Notice, Any]]) -> list[None]:
    with writes.writing():
        outbox.hold_channels()
        rows = Notice.objects.filter(pk__in=[sent.pk for sent, _ in finished]).order_by("pk")
        current = {notice.pk: notice for notice in rows.select_for_update(no_key=True)}
        for sent, outcome in finished:
            if (notice := current.get(sent.pk)) is None:  # its channel has been removed
                continue
            if not isinstance(outcome, Undelivered):
                _end(notice, Stage.SENT, receipt=outcome, problem="")
            elif (notice.stage, notice.attempts) == (Stage.SENDING, sent.attempts):
                fail(notice, outcome)
    return [None] * len(finished)


def lapse(notices: Sequence[Notice]) -> None:
    for notice in notices:
        fail(notice, Undelivered("The worker stopped while sending it."))


def fail(notice: Notice, failure: Undelivered) -> None:
    problem = shortened(exactjson.storable(str(failure)))
    # Someone is watching for a test or for the answer to a click, and a late one would only puzzle them.
    if failure.is_final or notice.attempts > len(BACKOFF) or notice.topic in (Topic.TEST, Topic.REPLY):
        _end(notice, Stage.FAILED, problem=problem)
    else:
        wait = max(BACKOFF[notice.attempts - 1], min(failure.retry_after, BACKOFF[-1]))
        due.schedule(notice, timezone.now() + wait, stage=Stage.QUEUED, problem=problem)


def forget(notices: Sequence[Notice]) -> None:
    Notice.objects.filter(pk__in=[notice.pk for notice in notices]).delete()


def _end(notice: Notice, stage: str, **changes: Any) -> None:
    due.schedule(notice, timezone.now() + KEPT_FOR, stage=stage, **changes)
