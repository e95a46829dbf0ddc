"""The outbox in this process, beside a real mail server and a stand-in for Slack, both on loopback."""

import asyncio
import json
import time
from collections import Counter
from datetime import timedelta
from email import message_from_bytes, policy
from urllib.parse import urlencode

from aiosmtpd.controller import Controller
from django.db.models import F
from django.test import Client
from slack_sdk.signature import SignatureVerifier

from approvals.models import Channel, Notice
from approvals.notices import delivery, outbox, setup
from catalog.connectors.http import Http
from core.accounts import people
from core.accounts.models import OPERATOR
from lastcall.worker import courier
from tests.harness import Destination, reply
from tests.harness.polling import DEADLINE
from tests.harness.ports import HOST, free_port
from tests.pages.office import apply

SIGNING_SECRET = "0123456789abcdef0123456789abcdef"


def publish(name, **fields):
    tool = {"name": name, "service": "shop", "request": {"method": "POST", "path": f"/{name}"}} | fields
    apply(json.dumps({"tools": [tool]}))
    return name


class MailServer:
    def __init__(self):
        self.messages, self.answer, self.port = [], "250 OK", free_port()
        self._controller = Controller(
            self, hostname=HOST, port=self.port, server_hostname="localhost", ready_timeout=DEADLINE
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *exception):
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):
        if self.answer.startswith("250"):
            message = message_from_bytes(envelope.content, policy=policy.default)
            message.recipients = envelope.rcpt_tos
            self.messages.append(message)
        return self.answer

    def take(self):
        taken, self.messages = self.messages, []
        return sorted(taken, key=lambda message: message.recipients)


class Post:
    def __init__(self, office, settings):
        self.office, self._settings = office, settings

    def __enter__(self):
        self.mail, self.web = MailServer().__enter__(), Destination()
        self.web.always(reply(body=lambda _: {"ok": True, "channel": "C1", "ts": f"{len(self.web.ledger)}.0"}))
        settings = self._settings
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = HOST, self.mail.port
        settings.DEFAULT_FROM_EMAIL = "Lastcall <lastcall@example.test>"
        settings.LASTCALL_SLACK_URL = self.web.url
        settings.LASTCALL_DIGEST_AFTER = timedelta(minutes=30)
        return self

    def __exit__(self, *exception):
        self.mail.__exit__()
        self.web.close()
        outbox.known.__init__()

    def person(self, name, *groups, roles=("reviewer",)):
        """Signed in, with an email address, and known in Slack as U and the name in capitals."""
        client = Client()
        client.user = people.add(name, roles=roles, groups=groups, email=f"{name}@example.test", by=OPERATOR)
        client.force_login(client.user)
        setup.link_slack(client.user, f"U{name.upper()}", by=OPERATOR)
        return client

    def add_email(self):
        return setup.save(Channel(kind="email"), by=OPERATOR)

    def add_slack(self, address="C1", **fields):
        channel = Channel(kind="slack", address=address, **fields)
        return setup.save(channel, token="xoxb-the-token", signing_secret=SIGNING_SECRET, by=OPERATOR)

    def add_webhook(self, target="/hook?token=in-the-url"):
        self.secret = setup.new_signing_secret()
        url = f"{self.web.url}{target}"
        return setup.save(Channel(kind="webhook"), url=url, signing_secret=self.secret, by=OPERATOR)

    def deliver(self, **later):
        """Do what the worker would, as if this much time had passed."""
        if later:
            passed = timedelta(**later)
            Notice.objects.update(due_at=F("due_at") - passed, created_at=F("created_at") - passed)
        while (claimed := courier.claim(Counter()))[0]:
            self.finish(claimed[1])

    def finish(self, sendings):
        async def send():
            http = Http()
            try:
                return [(sending.notice, await sending.make(http)) for sending in sendings]
            finally:
                await http.close()

        delivery.record(asyncio.run(send()))

    def slack(self, method="postMessage"):
        return [request.json for request in self.web.ledger if request.path == f"/chat.{method}"]

    def click(self, member, name, message=None, *, secret=SIGNING_SECRET, age=0):
        """Press a button of the latest message, or send what its press would have been if it had one."""
        value = buttons(message or self.slack()[-1])["reject"]["value"]
        payload = {"type": "block_actions", "user": {"id": member}, "actions": [{"action_id": name, "value": value}]}
        body, at = urlencode({"payload": json.dumps(payload)}), str(int(time.time()) - age)
        signature = SignatureVerifier(secret).generate_signature(timestamp=at, body=body)
        headers = {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": signature}
        client = Client(enforce_csrf_checks=True)
        return client.post("/slack/", body, content_type="application/x-www-form-urlencoded", headers=headers)


def buttons(message):
    return {button["action_id"]: button for button in message["blocks"][-1]["elements"]}


def state(action):
    action.refresh_from_db()
    return action.state


def readers(post, **later):
    post.deliver(**later)
    return [message.recipients[0].partition("@")[0] for message in post.mail.take()]
