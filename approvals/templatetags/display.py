"""Tags and filters for every page. Anything that an agent or a destination wrote goes through `visible` or `fields`."""

import re
from datetime import datetime
from functools import cache
from typing import Any

from django import template
from django.templatetags.static import static
from django.utils.html import format_html, urlize
from django.utils.safestring import SafeString, mark_safe

from approvals import masking
from approvals.models import Action, Lookup
from approvals.pages import values
from approvals.states import Effect, State
from catalog.forms.schemas import titles_in
from catalog.schemas import Schema
from core import wording

BADGES: dict[str, tuple[str, str]] = {
    State.DENIED: ("cross", "plain"),
    State.PENDING: ("clock", "info"),
    State.READY: ("send", "info"),
    State.RUNNING: ("send", "info"),
    State.UNKNOWN: ("question", "warn"),
    State.SUCCEEDED: ("check", "good"),
    State.FAILED: ("alert", "bad"),
    State.PARTIAL: ("half", "warn"),
    State.REJECTED: ("cross", "bad"),
    State.EXPIRED: ("clock", "plain"),
    State.CANCELLED: ("undo", "plain"),
}

register = template.Library()
register.filter("span", wording.span)
register.filter("masked", masking.masked)


@register.filter
def masked_reply(lookup: Lookup) -> str:
    return masking.Masking(lookup.action).reply(lookup.reply, lookup.tool)


@register.filter
def visible(text: object, limit: int = values.LONGEST_TEXT) -> SafeString:
    return values.visible(str(text), limit)


@register.filter
def with_code(text: object) -> SafeString:
    """For Lastcall's own messages, which put code between backticks. An agent's text keeps every character."""
    return mark_safe(re.sub("`([^`]+)`", r"<code>\1</code>", visible(text)))


@register.simple_tag
def prose(text: str, whole_at: str) -> SafeString:
    return values.visible(text, whole_at=whole_at)


@register.simple_tag
def verbatim_text(text: str, whole_at: str = "") -> SafeString:
    """A request or a reply, which is given more room than a field."""
    shown = values.visible(text, 10 * values.LONGEST_TEXT, lines=10 * values.MOST_LINES, whole_at=whole_at)
    return format_html('<pre class="code">{}</pre>', shown)


@register.simple_tag
def fields(value: Any, whole_at: str = "", schema: Schema | None = None) -> SafeString:
    return values.Fields(whole_at).render(value, titles_in(schema.document) if schema else None)


@register.filter
def linked(text: str) -> SafeString:
    """For the catalog's own words, never an agent's. Links open beside the page, which may hold a half-typed note."""
    return mark_safe(urlize(text, autoescape=True).replace("<a href=", '<a target="_blank" rel="noreferrer" href='))


@register.filter
def when(at: datetime | None, style: str = "relative") -> str:
    """A time that static/times.js puts in the reader's zone: `relative`, `left`, `late`, `clock` or `countdown`."""
    if not at:
        return ""
    return format_html('<time datetime="{}" data-style="{}">{}</time>', at.isoformat(), style, wording.moment(at))


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"></use></svg>', static("icons.svg"), name)


@register.filter
def tone(action: Action) -> str:
    return "plain" if action.effect == Effect.COMPENSATED else BADGES[action.state][1]


@register.simple_tag
def state_badge(action: Action) -> SafeString:
    symbol, colour = BADGES[action.state]
    label = action.get_state_display()
    if action.effect == Effect.COMPENSATED:
        symbol, colour, label = "undo", "plain", action.get_effect_display()
    elif action.is_withheld:
        symbol, colour, label = "alert", "warn", "Result withheld"
    return format_html('<span class="badge {}">{}{}</span>', colour, icon(symbol), label)
