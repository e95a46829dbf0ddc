"""What the words in a tool's name say that it does. This only ever leads to a suggestion."""

import re

from catalog.importers.sources import Operation
from catalog.spec.shapes import PLACEHOLDER


def _all(words: str) -> frozenset[str]:
    return frozenset(words.split())


READS = _all("get list search query retrieve fetch read find lookup describe show info count history view browse")
MAKES = _all("create add insert place register new post book reserve schedule")
CHANGES = _all("update edit modify patch put set rename replace")
REMOVES = _all("delete remove destroy cancel revoke purge void drop erase terminate uninstall kill wipe")
OPPOSITES = {
    **dict.fromkeys(MAKES, ("delete", "remove", "cancel", "destroy", "archive")),
    **{verb: (f"un{verb}",) for verb in _all("archive assign block follow link lock mark mute pin publish resolve")},
    **{verb: (f"un{verb}",) for verb in _all("share star subscribe suspend watch install")},
    "enable": ("disable",),
    "disable": ("enable",),
    "activate": ("deactivate",),
    "attach": ("detach",),
    "grant": ("revoke",),
    "pause": ("resume",),
    "start": ("stop",),
    "invite": ("kick",),
    "join": ("leave",),
}
WRITES = MAKES | CHANGES | REMOVES | OPPOSITES.keys() | {verb for verbs in OPPOSITES.values() for verb in verbs}
WRITES |= _all(
    "accept append apply approve buy capture charge clear close commit complete completed confirm connect copy deploy "
    "dismiss exchange execute failed finalize fork fund generate import login logout make merge move notify open pay "
    "pop push refresh refund regenerate reject renew reply request rerun resend reset restart restore retry rotate run "
    "save sell send sign submit sync toggle transfer trigger upload upsert verify withdraw write"
)
FILLER = _all("a an the api to from by for of in on id with using write manage")


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def of(operation: Operation) -> list[str]:
    """Its name's words. A part of a split tool is named for its value, and a nameless operation for its path."""
    if operation.part:
        return words(operation.part) + [word for word in words(operation.id) if word not in WRITES]
    return words(PLACEHOLDER.sub("", operation.path) if operation.id == operation.route else operation.id)


def verb(name: list[str]) -> str:
    known = [word for word in name if word in WRITES or word in READS]
    return next((word for word in (*name[:1], *name[-1:]) if word in known), known[0] if known else "")


def subject(name: list[str]) -> tuple[str, ...]:
    """What it acts on: add_to_watchlist and remove_from_watchlist have the same subject."""
    action = verb(name)
    return tuple(sorted(singular(word) for word in name if word != action and word not in FILLER))


def singular(word: str) -> str:
    return re.sub("ies$", "y", word).removesuffix("s")
