"""From a cause to its deliveries: who should hear of it, where, and whether it joins a digest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cached_property

from django.conf import settings
from django.utils import timezone

from approvals import access, locks
from approvals.decisions import votes
from approvals.models import Channel, Notice
from approvals.notices import letters, outbox
from core import due, writes
from core.accounts.models import WORKER, User
from core.audit.trail import record
from core.wording import span

Stage, Topic, Kind = Notice.Stage, Notice.Topic, Channel.Kind

BURST = 5  # the notices that one reader gets singly within LASTCALL_DIGEST_AFTER
OVERDUE_AGAIN = timedelta(days=1)
DIGESTIBLE = (*letters.OPENINGS, Topic.TASK, Topic.OVERDUE, Topic.ALERT)


def route(causes: Sequence[Notice]) -> None:
    _escalate([cause for cause in causes if cause.topic == Topic.ESCALATED])
    router = _Router(causes)
    for cause in filter(letters.is_wanted, causes):
        router.route(cause)
        if cause.topic == Topic.OVERDUE:
            outbox.add(Topic.OVERDUE, at=timezone.now() + OVERDUE_AGAIN, task_id=cause.task_id)
    Notice.objects.filter(pk__in=[cause.pk for cause in causes]).delete()


def _escalate(causes: Sequence[Notice]) -> None:
    actions = locks.actions(cause.action_id for cause in causes if cause.action_id)
    for cause in causes:
        cause.action = action = actions[cause.action_id or ""]
        escalation = action.spec.approval.escalate
        assert escalation is not None
        why = f"Nobody decided within {span(escalation.after)}, so reviewers from {escalation.to} may decide too."
        stand_ins = votes.requirement(why, escalation.to, votes.STANDS_IN)
        if letters.is_wanted(cause) and stand_ins not in action.requirements:
            writes.update(action, requirements=[*action.requirements, stand_ins])
            record("action.escalated", action.pk, actor=WORKER, to=escalation.to, digest=action.digest)


class _Router:
    def __init__(self, causes: Sequence[Notice]) -> None:
        self._actions = {cause.action for cause in causes if cause.action}
        self._channels = list(Channel.objects.all())
        self._now = timezone.now()

    def route(self, cause: Notice) -> None:
        for channel, recipient in self._readers(cause):
            about = {name: getattr(cause, name) for name in ("action_id", "task_id", "run_id", "digest", "details")}
            self._deliver(cause.topic, channel, recipient, **about)
        if cause.topic in (Topic.ASKED, Topic.CLOSED):
            self._edit_posts(cause)

    def _readers(self, cause: Notice) -> Iterator[tuple[Channel, str]]:
        named = {needed["reviewers"] for needed in cause.action.requirements} if cause.action else set()
        for channel in self._channels:
            if cause.topic == Topic.CALLBACK or channel.agent_id:
                if channel.agent_id and channel.agent_id == cause.details.get("agent"):
                    yield channel, ""
            elif cause.topic == Topic.CLOSED and channel.kind != Kind.WEBHOOK:
                continue
            elif channel.kind == Kind.EMAIL:
                yield from ((channel, address) for address in dict.fromkeys(u.email for u in self._people(cause)))
            elif not channel.group or channel.group in named:
                yield channel, ""

    def _people(self, cause: Notice) -> list[User]:
        if cause.topic == Topic.ALERT:
            return [user for user in self._everyone if user.is_admin or user.is_maintainer]
        reviewers = [user for user in self._everyone if user.is_reviewer]
        if cause.task:
            owners = [user for user in reviewers if user.pk == cause.task.owner_id]
            return owners if owners and cause.topic == Topic.TASK else reviewers
        action = cause.action
        assert action is not None
        if cause.topic == Topic.ESCALATED and (escalation := action.spec.approval.escalate):
            reviewers = [user for user in reviewers if escalation.to in user.groups]
        voted = self._approvers[action.pk]
        return [user for user in reviewers if user not in voted and access.may_approve(user, action)]

    def _deliver(self, topic: str, channel: Channel, recipient: str, **about: object) -> None:
        reader = (channel.pk, recipient)
        # A program wants every event by itself.
        if topic in DIGESTIBLE and channel.kind != Kind.WEBHOOK:
            self._recent[reader] += 1
            if self._recent[reader] > BURST:
                about |= {"stage": Stage.DIGESTED, "parent": self._digest_for(channel, recipient)}
                writes.insert(Notice(topic=topic, channel=channel, recipient=recipient, **about))
                return
        outbox.add(Topic(topic), stage=Stage.QUEUED, channel=channel, recipient=recipient, at=self._now, **about)

    def _digest_for(self, channel: Channel, recipient: str) -> Notice:
        if (reader := (channel.pk, recipient)) not in self._digests:
            at = self._now + settings.LASTCALL_DIGEST_AFTER
            self._digests[reader] = outbox.add(
                Topic.DIGEST, at=at, stage=Stage.QUEUED, channel=channel, recipient=recipient
            )
        return self._digests[reader]

    def _edit_posts(self, cause: Notice) -> None:
        """Take the buttons off the Slack messages whose question is no longer open."""
        assert cause.action is not None
        for post in self._posts.pop(cause.action.pk, ()):
            if letters.is_open(cause.action, post.digest):
                continue
            edit = {"action": cause.action, "digest": post.digest, "channel_id": post.channel_id, "parent": post}
            outbox.add(Topic.CLOSED, stage=Stage.QUEUED, **edit)

    @cached_property
    def _posts(self) -> dict[str | None, list[Notice]]:
        found: dict[str | None, list[Notice]] = {}
        posts = Notice.objects.filter(
            action__in=self._actions,
            channel__kind=Kind.SLACK,
            topic__in=letters.OPENINGS,
            stage__in=(Stage.QUEUED, Stage.SENDING, Stage.SENT),
            parts=None,
        )
        for post in posts:
            found.setdefault(post.action_id, []).append(post)
        return found

    @cached_property
    def _everyone(self) -> list[User]:
        return list(User.objects.filter(is_active=True).exclude(email="").order_by("pk"))

    @cached_property
    def _approvers(self) -> dict[str, set[User]]:
        return votes.approvers(self._actions)

    @cached_property
    def _recent(self) -> Counter[tuple[int, str]]:
        rows = Notice.objects.filter(
            channel__in=self._channels, created_at__gt=self._now - settings.LASTCALL_DIGEST_AFTER
        )
        sent = rows.filter(topic__in=DIGESTIBLE, parent=None).exclude(channel__kind=Kind.WEBHOOK)
        return Counter(sent.values_list("channel_id", "recipient"))

    @cached_property
    def _digests(self) -> dict[tuple[int | None, str], Notice]:
        """Those still gathering. They are locked, so that none is sent while something joins it."""
        rows = Notice.objects.filter(topic=Topic.DIGEST, stage=Stage.QUEUED, attempts=0)
        held = due.claimable(rows, self._now + 2 * settings.LASTCALL_DIGEST_AFTER, 10_000)
        return {(digest.channel_id, digest.recipient): digest for digest in held}
