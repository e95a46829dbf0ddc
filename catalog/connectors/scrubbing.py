"""Taking credentials out of replies, since destinations echo them and agents read what is stored."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from catalog.connectors.replies import Delivery, Reply
from core import exactjson

REMOVED = "[credential removed]"
SHORTEST = 6  # anything shorter would be found in ordinary data
SHORTEST_UNNAMED = 16  # where no name says that it is a credential
LONGEST_SPELLING = 12  # of one character
ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", " ": "+"}

CREDENTIAL = re.compile(r"key|token|secret|pass|auth|session|cookie|sig", re.I)
# These say which account or which format. Replies hold them for good reason, and compensations may need them.
SETTING = re.compile(
    r".*(version|accept|language|locale|agent|type|format|prefer|region|account|tenant|org|organization|project"
    r"|workspace|user|username|email|(?<![a-z])s?id|(?-i:[a-z]I[dD]))",
    re.I,
)


def secrets_among(values: dict[str, str]) -> Iterator[str]:
    """What to look for, given a service's headers, query parameters or variables."""
    for name, value in values.items():
        is_named = CREDENTIAL.search(name)
        if is_named:
            yield value
            yield value.partition(" ")[2]  # without a scheme such as Bearer
        if is_named or not SETTING.fullmatch(name):
            yield from (part for part in re.split(r'[\s=;,:"]+', value) if len(part) >= SHORTEST_UNNAMED)


@lru_cache(maxsize=1000)
def _pattern(secrets: frozenset[str]) -> re.Pattern[str] | None:
    longest_first = sorted((secret for secret in secrets if len(secret) >= SHORTEST), key=len, reverse=True)
    return re.compile("|".join("".join(map(_spellings, secret)) for secret in longest_first)) if longest_first else None


def _spellings(character: str) -> str:
    """As itself, or escaped for JSON, an address or HTML. No encoder escapes letters and digits."""
    if character.isascii() and character.isalnum():
        return character
    code, percent = ord(character), "".join(f"%(?:25)?{byte:02x}" for byte in character.encode())
    escaped = [rf"\\{{1,4}}u{code:04x}", percent, f"&#0?{code};", f"&#x{code:x};"]
    named = [re.escape(ENTITIES[character])] if character in ENTITIES else []
    return rf"(?:(?i:{'|'.join([*escaped, *named])})|\\{{0,7}}{re.escape(character)})"


def scrubbed(value: Any, secrets: frozenset[str]) -> Any:
    """Text, or any JSON value."""
    pattern = _pattern(secrets)
    if pattern is None or not pattern.search(value if isinstance(value, str) else exactjson.dumps(value)):
        return value
    return _without(value, pattern)


def _without(value: Any, pattern: re.Pattern[str]) -> Any:
    if isinstance(value, str):
        return pattern.sub(REMOVED, value)
    if isinstance(value, dict):
        return {pattern.sub(REMOVED, key): _without(member, pattern) for key, member in value.items()}
    if isinstance(value, list):
        return [_without(member, pattern) for member in value]
    return REMOVED if pattern.fullmatch(exactjson.dumps(value)) else value


def scrubbed_reply(reply: Reply, secrets: frozenset[str]) -> Reply:
    if not secrets:
        return reply
    parts = {part: scrubbed(getattr(reply, part), secrets) for part in ("problem", "headers", "text", "result")}
    if reply.delivery == Delivery.ANSWERED and not reply.is_whole:
        # The cut may have fallen inside a credential, which would no longer be recognised.
        parts["text"] = parts["result"] = parts["text"][: -LONGEST_SPELLING * max(map(len, secrets)) or None]
    is_scrubbed = parts["text"] is not reply.text or parts["result"] is not reply.result
    return replace(reply, is_scrubbed=is_scrubbed, content=scrubbed(reply.content, secrets), **parts)
