"""Characters that draw nothing, or that change how their neighbours are drawn."""

import re
import unicodedata

CATEGORIES = {"Cc", "Cf", "Cn", "Co", "Cs", "Zl", "Zp", "Zs"}
# Unicode counts these as letters, marks or symbols, yet they draw nothing: fillers, joiners, variation selectors.
BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


def unseen(text: str) -> list[str]:
    others = set(text) - set(" \n\t")
    return [char for char in others if unicodedata.category(char) in CATEGORIES or BLANK.match(char)]


def one_line(text: str) -> str:
    """For where there is only plain text: each such character, and each line break, is spelled out."""
    return text.translate({ord(char): f"[U+{ord(char):04X}]" for char in [*unseen(text), "\n", "\t"]})


def escaped(json_text: str) -> str:
    """The same JSON, with each such character written as its escape."""
    return json_text.translate({ord(char): _escape(char) for char in unseen(json_text)})


def _escape(char: str) -> str:
    return "".join(f"\\u{unit}" for unit in char.encode("utf-16-be").hex(" ", 2).split())
