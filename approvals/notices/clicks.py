"""A click on a button in Slack. It is answered without calling Slack, so well within its three seconds."""

from typing import Annotated, Any

import msgspec
from cryptography.fernet import InvalidToken
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from slack_sdk.signature import SignatureVerifier

from approvals.decisions import verdicts
from approvals.models import Channel, Notice, Verdict
from approvals.notices import letters, outbox
from approvals.notices.channels import slack
from approvals.states import State
from core import writes
from core.accounts.models import User
from core.errors import Forbidden, Invalid, Refusal, Unauthenticated, granted

VERDICTS = {"approve": Verdict.APPROVE, "confirm": Verdict.APPROVE, "reject": Verdict.REJECT}
Id = Annotated[str, msgspec.Meta(pattern=r"\A\w{0,64}\Z")]


class _Member(msgspec.Struct):
    id: Id


class _Button(msgspec.Struct):
    action_id: str
    value: Id = ""


class _Click(msgspec.Struct):
    user: _Member
    actions: list[_Button] = []


@csrf_exempt
@login_not_required
@require_POST
def click(request: HttpRequest) -> HttpResponse:
    signers = [channel for channel in Channel.objects.filter(kind=Channel.Kind.SLACK) if _signed(request, channel)]
    if not signers:
        raise Unauthenticated("This isn't signed by a Slack app that Lastcall knows, or is over five minutes old.")
    try:
        clicked = msgspec.json.decode(request.POST.get("payload", ""), type=_Click)
    except msgspec.DecodeError as error:
        raise Invalid(f"This isn't a click on a button: {error}") from None
    posts = Notice.objects.filter(channel__in=signers, topic__in=letters.OPENINGS)
    for button in clicked.actions[:1]:
        with writes.writing():
            outbox.hold_channels()
            if button.action_id in VERDICTS and (post := posts.filter(pk=button.value).first()):
                _answer(post, clicked.user.id, button.action_id)
    return HttpResponse()


def _signed(request: HttpRequest, channel: Channel) -> bool:
    try:
        return SignatureVerifier(channel.secret("signing_secret")).is_valid_request(request.body, request.headers)
    except InvalidToken:
        return False


def _answer(post: Notice, member_id: str, choice: str) -> None:
    """A decision shows in the message itself. Anything less is told to the one who clicked."""
    try:
        words = _decide(post, member_id, choice)
    except Refusal as refusal:
        words = f"Nothing was recorded. {refusal.message}"
    if words:
        details = {"title": words, "path": reverse("action", args=[post.action_id])}
        to: dict[str, Any] = {"channel_id": post.channel_id, "recipient": member_id}
        outbox.add(Notice.Topic.REPLY, stage=Notice.Stage.QUEUED, details=details, **to)


def _decide(post: Notice, member_id: str, choice: str) -> str:
    user = User.objects.filter(slack_member=member_id, is_active=True).first()
    if user is None:
        raise Forbidden(f"Lastcall doesn't know you. An admin can link your member id, {member_id}, under Notices.")
    if VERDICTS[choice] == Verdict.APPROVE and (letter := letters.write(post)):
        if not slack.may_be_approved(letter):
            raise Invalid(slack.NOT_WHOLE)
        if letter.is_irreversible and choice != "confirm":
            raise Invalid("This cannot be undone, so approving it takes a second step.")
    action = granted(verdicts.decide([(user, verdicts.Vote(post.action_id or "", VERDICTS[choice], post.digest))])[0])
    return "Your approval is recorded, and it is still waiting for others." if action.state == State.PENDING else ""
