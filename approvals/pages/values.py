"""Showing text and JSON so that nothing in them can hide from the person who reads."""

import re
import unicodedata
from itertools import islice
from typing import Any

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from catalog.forms.schemas import label_for
from core import exactjson

LONGEST_TEXT = 2000
MOST_LINES = 40
MOST_VALUES = 300
MOST_CHARACTERS = 40_000
LONGEST_NAME = 100

UNSEEN_CATEGORIES = {"Cc", "Cf", "Cn", "Co", "Cs", "Zl", "Zp", "Zs"}
# Unicode counts these as letters, marks or symbols, yet they draw nothing: fillers, joiners, variation selectors.
BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
READS_AS_JSON = re.compile(r'[-+]?[\d.]+([eE][-+]?\d+)?|true|false|null|["\[{].*|\s.*|.*\s|', re.DOTALL)


def _unseen(text: str) -> list[str]:
    others = set(text) - set(" \n\t")
    return [char for char in others if unicodedata.category(char) in UNSEEN_CATEGORIES or BLANK.match(char)]


def visible(text: str, limit: int = LONGEST_TEXT, *, lines: int = MOST_LINES, whole_at: str = "") -> SafeString:
    """Escaped, with a mark for each character that can't be seen, and a sign if it had to be cut."""
    shown = "\n".join(text[:limit].split("\n")[:lines])
    marks = {
        ord(char): f'<mark title="{unicodedata.name(char, "Unprintable").capitalize()}">U+{ord(char):04X}</mark>'
        for char in _unseen(shown)
    }
    cut = _cut(len(text) - len(shown), "more character", whole_at)
    return format_html("<bdi>{}</bdi>{}", mark_safe(escape(shown).translate(marks)), cut)


def as_json(value: Any) -> str:
    """All of a value as JSON text, in which what can't be seen is written as its escape."""
    text = exactjson.dumps(value, indent=2)
    return text.translate({ord(char): _escaped(char) for char in _unseen(text)})


def _escaped(char: str) -> str:
    return "".join(f"\\u{unit}" for unit in char.encode("utf-16-be").hex(" ", 2).split())


def _cut(count: int, noun: str, whole_at: str) -> str:
    if not count:
        return ""
    sign = f"… {count:,} {noun}{'' if count == 1 else 's'} not shown"
    if whole_at:
        return format_html('<a class="cut" href="{}">{}. See all</a>', whole_at, sign)
    return format_html('<span class="cut">{}</span>', sign)


class Fields:
    """A JSON value as labelled fields. It has a budget, so that a huge value makes a page of ordinary size."""

    def __init__(self, whole_at: str = "") -> None:
        self._whole_at = whole_at
        self._values, self._characters = MOST_VALUES, MOST_CHARACTERS

    def render(self, value: Any) -> SafeString:
        self._values -= 1
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, dict) and value:
            return self._members("dl", "fields", value.items(), len(value), "more field")
        if isinstance(value, list) and value:
            return self._members("ol", "items", ((None, item) for item in value), len(value), "more item")
        return format_html('<code class="literal">{}</code>', visible(exactjson.dumps(value), whole_at=self._whole_at))

    def _text(self, text: str) -> SafeString:
        # Each field keeps some room, so that one long value can't crowd the others out.
        shown = visible(text, max(LONGEST_NAME, min(LONGEST_TEXT, self._characters)), whole_at=self._whole_at)
        self._characters -= len(shown)
        is_quoted = len(text) <= LONGEST_TEXT and READS_AS_JSON.fullmatch(text)
        return format_html('<span class="text">{0}{1}{0}</span>', '"' if is_quoted else "", shown)

    def _members(self, tag: str, style: str, members: Any, count: int, noun: str) -> SafeString:
        # The room is taken before going deeper, so that a long list can't hide the fields that follow it.
        taken = list(islice(members, max(0, self._values // 2)))
        self._values -= len(taken)
        rows = []
        for name, member in taken:
            self._values += 1
            shown = self.render(member)
            if name is None:
                rows.append(format_html("<li>{}</li>", shown))
            else:
                label = visible(label_for(name), LONGEST_NAME, lines=1)
                rows.append(format_html("<div><dt>{}</dt><dd>{}</dd></div>", label, shown))
        cut = _cut(count - len(taken), noun, self._whole_at)
        return format_html('<{0} class="{1}">{2}</{0}>{3}', tag, style, mark_safe("".join(rows)), cut)
