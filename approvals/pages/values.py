"""Showing text and JSON so that nothing in them can hide from the person who reads."""

import re
import unicodedata
from collections.abc import Mapping
from itertools import islice
from typing import Any

from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from catalog.forms.schemas import label_for
from core import exactjson
from core.unseen import escaped, unseen

LONGEST_TEXT = 2000
MOST_LINES = 40
MOST_VALUES = 300
MOST_CHARACTERS = 40_000
LONGEST_NAME = 100

READS_AS_JSON = re.compile(r'[-+]?[\d.]+([eE][-+]?\d+)?|true|false|null|["\[{].*|\s.*|.*\s|', re.DOTALL)


def visible(text: str, limit: int = LONGEST_TEXT, *, lines: int = MOST_LINES, whole_at: str = "") -> SafeString:
    """Escaped, with a mark for each character that can't be seen, and a sign if it had to be cut."""
    shown = "\n".join(text[:limit].split("\n")[:lines])
    marks = {
        ord(char): f'<mark title="{unicodedata.name(char, "Unprintable").capitalize()}">U+{ord(char):04X}</mark>'
        for char in unseen(shown)
    }
    cut = _cut(len(text) - len(shown), "more character", whole_at)
    return format_html("<bdi>{}</bdi>{}", mark_safe(escape(shown).translate(marks)), cut)


def as_json(value: Any) -> str:
    """All of a value as JSON text, in which what can't be seen is written as its escape."""
    return escaped(exactjson.dumps(value, indent=2))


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

    def render(self, value: Any, titles: Mapping[str, str] | None = None) -> SafeString:
        if isinstance(value, str):
            return self._text(value)
        if not (value and isinstance(value, dict | list)):
            return format_html(
                '<code class="literal">{}</code>', visible(exactjson.dumps(value), whole_at=self._whole_at)
            )
        # Room is taken before going deeper, and only half of it, so that a long list can't hide the fields after it.
        taken = list(islice(value, self._values // 2))
        self._values -= len(taken)
        if isinstance(value, list):
            rows = format_html_join("", "<li>{}</li>", [(self.render(item),) for item in taken])
            cut = _cut(len(value) - len(taken), "more item", self._whole_at)
            return format_html('<ol class="items">{}</ol>{}', rows, cut)
        pairs = [(self._label(name, titles or {}), self.render(value[name])) for name in taken]
        rows = format_html_join("", "<div><dt>{}</dt><dd>{}</dd></div>", pairs)
        cut = _cut(len(value) - len(taken), "more field", self._whole_at)
        return format_html('<dl class="fields">{}</dl>{}', rows, cut)

    def _label(self, name: str, titles: Mapping[str, str]) -> SafeString:
        label = titles.get(name) or label_for(name)
        if name not in titles and label in titles.values():  # a field of the agent's own, posing as a titled one
            label = exactjson.dumps(name)
        return visible(label, LONGEST_NAME, whole_at=self._whole_at)

    def _text(self, text: str) -> SafeString:
        # Each field keeps some room, so that one long value can't crowd the others out.
        shown = visible(text, max(LONGEST_NAME, min(LONGEST_TEXT, self._characters)), whole_at=self._whole_at)
        self._characters -= len(shown)
        is_quoted = len(text) <= LONGEST_TEXT and READS_AS_JSON.fullmatch(text)
        return format_html('<span class="text">{0}{1}{0}</span>', '"' if is_quoted else "", shown)
