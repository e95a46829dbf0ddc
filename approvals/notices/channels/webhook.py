"""Standard Webhooks. A notice keeps its id through retries, so that a receiver can tell a repeat."""

from django.utils import timezone
from standardwebhooks import Webhook

from approvals.models import Channel, Notice
from approvals.notices.channels.posting import post
from approvals.notices.letters import Letter
from catalog.connectors.http import Http
from core import exactjson


async def send(channel: Channel, notice: Notice, letter: Letter, http: Http) -> None:
    event = {"type": notice.details.get("type", notice.topic), "timestamp": notice.created_at, "data": letter.data}
    body, now = exactjson.encode(event), timezone.now()
    headers = {
        "webhook-id": notice.pk,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(channel.secret("signing_secret")).sign(notice.pk, now, body.decode()),
    }
    await post(http, channel.secret("url"), headers, body)
