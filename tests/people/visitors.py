"""People at Django's test client, who come in by the same doors as real ones."""

import base64
import re
import time
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.test import Client

from core.accounts import links, people
from core.accounts.models import OPERATOR
from core.audit.models import Event

PASSWORD = "seven quiet lanterns"
CHOSEN = {"password": PASSWORD, "again": PASSWORD}


def person(name, *roles, **fields):
    """A client that has signed in as a new person."""
    user = people.add(name, roles=roles or ["reviewer"], by=OPERATOR, **fields)
    people.set_password(user, PASSWORD, by=OPERATOR)
    client = Client()
    client.user = user
    sign_in(client, name)
    return client


def sign_in(client, name, password=PASSWORD, **options):
    return client.post("/sign-in/", {"username": name, "password": password}, **options)


def is_signed_in(client):
    return client.get("/account/").status_code == 200


def link_for(user, purpose="set_password"):
    return urlsplit(links.make(purpose, user, by=OPERATOR)).path


def shown(response):
    """The text that a page offers to be copied."""
    return re.search(r"data-copy>(.*?)</pre>", response.text, re.S)[1]


def code(secret, ahead=0):
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(time.time() + ahead).decode()


def turn_on_totp(client):
    """Returns the secret and the recovery codes. The current code is spent, so sign in with the one 30 s ahead."""
    secret = shown(client.get("/account/two-step/"))
    return secret, shown(client.post("/account/two-step/", {"secret": secret, "code": code(secret)})).split()


def events(user, kind):
    found = Event.objects.filter(subject=user.ref, kind__startswith=kind).order_by("pk")
    return [(event.kind, event.actor_name, event.data) for event in found]
