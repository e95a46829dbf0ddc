"""From an error that left an action in doubt, a rule that would call it a refusal next time."""

import json
import re
from typing import Any

from approvals.masking import Masking
from approvals.models import Action
from approvals.states import Branch, Effect
from core import exactjson

# Where APIs put the name of an error, most exact first.
CODES = (("error", "code"), ("code",), ("errors", 0, "code"), ("error", "type"), ("error",), ("type",), ("status",))
CODE = re.compile(r"[\w./:-]{1,80}")
# Ids and amounts differ from one reply to the next, so a phrase stops at a digit or a quote.
PHRASE = re.compile(r"[^\W\d][^\d\"'`\n{}<>\\]{7,59}")


def suggested(action: Action) -> str | None:
    """None if the last attempt got no answer: silence can't be a refusal."""
    if action.effect not in (Effect.UNKNOWN, Effect.NONE):
        return None  # the error has turned out not to be a refusal
    attempt = action.attempts.order_by("number").last()
    if attempt is None or attempt.branch != Branch.IN_DOUBT:
        return None
    return rule_for(attempt.status, Masking(action).reply(attempt.reply))


def rule_for(status: int | None, text: str) -> str | None:
    """As narrow as the reply allows, since a rule that is too wide reports an effect as a failure."""
    body = exactjson.parse_reply(text)
    test = _by_code(body) or _by_phrase(text)
    if status is None:
        return test and f"is_error && {test}"
    if test:
        return f"status == {status} && {test}"
    return f"status == {status}" if status >= 300 else None


def _by_code(body: Any) -> str | None:
    for path in CODES:
        value = body
        try:
            for step in path:
                value = value[step]
        except (KeyError, IndexError, TypeError):
            continue
        if type(value) is int or (isinstance(value, str) and CODE.fullmatch(value)):
            return f"{exactjson.field_name(('result', *path))} == {json.dumps(value, ensure_ascii=False)}"
    return None


def _by_phrase(text: str) -> str | None:
    phrase = max(PHRASE.findall(text), key=len, default="").strip(" :,")
    return f"text.contains({json.dumps(phrase, ensure_ascii=False)})" if phrase else None
