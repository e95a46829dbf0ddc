"""What a source implies about a tool's answers. None of it counts until a maintainer confirms it."""

import re
from collections.abc import Iterator

from catalog.importers.guesses import verbs
from catalog.importers.sources import Document, Operation

KEPT_FOR = re.compile(r"\b(?:for|after|within) (?:up to |at least )?([1-9]\d{0,2}) ?(minute|hour|day)s?\b", re.I)
# Some APIs forget a key within minutes, and a resend after that is a second effect.
CAUTIOUS = "5m"


def suggestion(kind: str, changes: Document, why: str) -> Document:
    return {"kind": kind, "changes": changes, "why": why}


def why_it_reads(operation: Operation) -> str:
    """The reason to think that it changes nothing, if there is one."""
    hints, name = operation.hints, verbs.of(operation)
    if "key" in operation.document or hints.get("readOnlyHint") is False or hints.get("isConsequential"):
        return ""
    if hints.get("readOnlyHint"):
        return "" if verbs.verb(name) in verbs.REMOVES else "The server marks it as read-only."
    reads, writes = verbs.READS.intersection(name), verbs.WRITES.intersection(name)
    opening = next(iter(verbs.words(operation.document.get("description", "")[:40])), "")
    if hints.get("destructiveHint") or (opening not in verbs.READS and {opening, opening[:-1]} & verbs.WRITES):
        return ""
    if operation.method in ("GET", "HEAD"):
        # A word such as "request" or "share" is as often a noun, so here it takes a verb's place to count.
        is_named_a_write = verbs.verb(name) in verbs.WRITES and (not reads or name[0] in writes)
        does_both = writes and {"and", "or"}.intersection(name)
        return "" if is_named_a_write or does_both else f"It is a {operation.method}, and isn't named like a write."
    if reads and not writes and operation.method in ("", "POST"):
        return f"Its name says “{min(reads)}”. That is the only sign that it changes nothing, so check."
    return ""


def of_answers(operation: Operation) -> Iterator[Document]:
    if why := why_it_reads(operation):
        yield suggestion("answers", {"undo": "read_only"}, why)
        return
    action = verbs.verb(verbs.of(operation))
    names_one_thing = operation.path.rstrip("/").endswith("}") and action not in verbs.MAKES
    if key := operation.document.get("key"):
        yield _of_key(key, operation.key_terms)
    elif operation.hints.get("idempotentHint"):
        yield suggestion("answers", {"repeat": "safe"}, "The server says that repeating it has no further effect.")
    elif operation.method in ("PUT", "DELETE") and names_one_thing:
        why = f"It is a {operation.method} of one named thing, which HTTP defines as safe to repeat."
        yield suggestion("answers", {"repeat": "safe"}, why)
    if flag := next((name for name in ("ok", "success") if (operation.reply or {}).get(name) == "boolean"), None):
        why = f"Its reply has a field `{flag}`, so it may report a failure there and still answer as if all were well."
        yield suggestion("answers", {"outcomes": {"success_when": f"result.{flag} == true"}}, why)
    if operation.hints.get("destructiveHint"):
        yield suggestion("answers", {"risk": "high"}, "The server marks it as destructive.")
    elif operation.method == "DELETE" or action in verbs.REMOVES:
        yield suggestion("answers", {"risk": "high"}, "It removes or cancels something.")


def _of_key(key: Document, terms: str) -> Document:
    stated = KEPT_FOR.search(terms)
    kept_for = f"{stated[1]}{stated[2][0].lower()}" if stated else CAUTIOUS
    why = f"It takes an idempotency key in {key.get('header') or key['argument']}. " + (
        f"The source says “{stated[0]}”."
        if stated
        else f"The source doesn't say how long a key is kept, so look that up: {CAUTIOUS} is a cautious guess."
    )
    return suggestion("key", {"repeat": "with_key", "key": key | {"kept_for": kept_for}}, why)
