"""Tokens by OAuth's client credentials grant."""

import asyncio
import base64
import math
import re
import time
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from catalog.connectors.http import Http
from catalog.connectors.progress import Deadline
from catalog.connectors.replies import Reply
from catalog.connectors.requests import CONTENT_TYPES, Outbound
from catalog.credentials import Unavailable
from catalog.spec.auth import OAuth

ASSUMED_LIFE = 300.0
RENEW_EARLY = 60.0


@dataclass(frozen=True, slots=True)
class Client:
    grant: OAuth
    id: str
    secret: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class _Token:
    value: str = field(repr=False)
    renew_at: float


_kept: dict[Client, _Token] = {}  # for the process, since a worker makes a new event loop for each spell of work


def basic(username: str, password: str) -> str:
    return base64.b64encode(f"{username}:{password}".encode()).decode()


def forget(client: Client, token: str) -> None:
    if (kept := _kept.get(client)) and kept.value == token:
        _kept.pop(client, None)


class Tokens:
    def __init__(self, http: Http) -> None:
        self._http = http
        self._turns: dict[Client, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, client: Client, deadline: Deadline) -> tuple[str, bool]:
        """A token, and whether it was kept from before. Raises `Unavailable`."""
        try:
            async with asyncio.timeout_at(deadline.at), self._turns[client]:
                if (kept := _kept.get(client)) and time.monotonic() < kept.renew_at:
                    return kept.value, True
                asked_at = time.monotonic()
                reply = await self._http.send(client.grant.token_url, _request(client), deadline, repeatable=False)
        except TimeoutError:
            raise Unavailable(deadline.missed("OAuth token")) from None
        token = _kept[client] = _read(reply, asked_at)
        return token.value, False


def _request(client: Client) -> Outbound:
    grant, headers = client.grant, {"Content-Type": CONTENT_TYPES["form"], "Accept": "application/json"}
    fields = {"grant_type": "client_credentials", "scope": grant.scope, "audience": grant.audience}
    if grant.send_in == "body":
        fields |= {"client_id": client.id, "client_secret": client.secret}
    else:  # RFC 6749, section 2.3.1
        headers["Authorization"] = f"Basic {basic(quote(client.id, safe=''), quote(client.secret, safe=''))}"
    return Outbound({}, "POST", "", headers, urlencode({name: text for name, text in fields.items() if text}).encode())


def _read(reply: Reply, asked_at: float) -> _Token:
    if not reply.is_whole:
        raise Unavailable(f"Lastcall couldn't get an OAuth token. {reply.problem}")
    said = reply.result if isinstance(reply.result, dict) else {}
    token, code = said.get("access_token"), str(said.get("error"))
    if reply.is_error or not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
        # Nothing else of the reply is repeated, since it may quote the secret.
        cause = code if re.fullmatch(r"(invalid|unauthorized|unsupported|access)_[a-z_]{1,20}", code) else "no token"
        raise Unavailable(f"Lastcall couldn't get an OAuth token: the token URL answered {reply.status} ({cause}).")
    try:
        life = float(said["expires_in"])
    except (KeyError, TypeError, ValueError, OverflowError):
        life = ASSUMED_LIFE
    return _Token(token, asked_at + (max(life - RENEW_EARLY, life / 2) if math.isfinite(life) else ASSUMED_LIFE))
