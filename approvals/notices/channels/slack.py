"""Slack. Every word goes in a plain-text block, where nothing is markup or a mention."""

from html import escape
from typing import Any

from django.conf import settings

from approvals.models import Channel, Notice
from approvals.notices.channels.posting import Undelivered, post
from approvals.notices.letters import Letter
from catalog.connectors.http import Http
from core import exactjson
from core.wording import shortened

LONGEST_SECTION, LONGEST_CONFIRMATION = 3000, 300  # Slack's limits
PASSING = ("ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")
NOT_WHOLE = "This can't be shown here in full, so it can only be approved in Lastcall."


async def send(channel: Channel, notice: Notice, letter: Letter, http: Http) -> dict[str, Any] | None:
    method, place = "chat.postMessage", {"channel": channel.address, "unfurl_links": False, "unfurl_media": False}
    if notice.topic == Notice.Topic.CLOSED and notice.parent:
        method, place = "chat.update", notice.parent.receipt
    elif notice.topic == Notice.Topic.REPLY:
        method, place = "chat.postEphemeral", {"channel": channel.address, "user": notice.recipient}
    # `text` is what a phone's notification shows.
    message = {"text": _plain(letter.title)["text"], "mrkdwn": False, "blocks": _blocks(notice, letter), **place}
    headers = {"Authorization": f"Bearer {channel.secret('token')}"}
    answer = (await post(http, f"{settings.LASTCALL_SLACK_URL}/{method}", headers, exactjson.encode(message))).result
    if not isinstance(answer, dict):
        raise Undelivered("Slack's answer wasn't JSON.")
    if answer.get("ok") is not True:
        raise Undelivered(f"Slack refused it: {answer.get('error')}.", is_final=answer.get("error") not in PASSING)
    return {"channel": answer.get("channel"), "ts": answer["ts"]} if "ts" in answer else None


def may_be_approved(letter: Letter) -> bool:
    """Only if the message shows everything that would be approved."""
    return letter.is_whole and all(len(_escaped(text)) <= LONGEST_SECTION for text in _texts(letter))


def _texts(letter: Letter) -> list[str]:
    return [letter.title, *("\n".join(part.lines) for part in letter.parts)]


def _escaped(text: str) -> str:
    return escape(text, quote=False)


def _plain(text: str, limit: int = LONGEST_SECTION) -> dict[str, Any]:
    shown, room = _escaped(text), limit
    while len(shown) > limit:
        room = room * 3 // 4
        shown = _escaped(shortened(text, room))
    return {"type": "plain_text", "text": shown, "emoji": False}


def _blocks(notice: Notice, letter: Letter) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = []
    for heading, text in zip(["", *(part.heading for part in letter.parts)], _texts(letter), strict=True):
        if heading:
            blocks.append({"type": "context", "elements": [_plain(heading)]})
        blocks.append({"type": "section", "text": _plain(text)})
    buttons = [_button("open", "Open in Lastcall", url=letter.url)]
    if letter.is_question:
        buttons.insert(0, _button("reject", "Reject", value=notice.pk))
        if may_be_approved(letter):
            buttons.insert(0, _approval(notice, letter))
        else:
            blocks.append({"type": "context", "elements": [_plain(NOT_WHOLE)]})
    return [*blocks, {"type": "actions", "elements": buttons}]


def _approval(notice: Notice, letter: Letter) -> dict[str, Any]:
    if not letter.is_irreversible:
        return _button("approve", "Approve", value=notice.pk, style="primary")
    second_step = {
        "title": _plain("This cannot be undone"),
        "text": _plain(letter.title, LONGEST_CONFIRMATION),
        "confirm": _plain("Yes, approve it"),
        "deny": _plain("Go back"),
        "style": "danger",
    }
    return _button("confirm", "Approve…", value=notice.pk, style="primary", confirm=second_step)


def _button(name: str, label: str, **more: Any) -> dict[str, Any]:
    return {"type": "button", "action_id": name, "text": _plain(label), **more}
