"""Tags and filters for every page. Anything that an agent or a destination wrote goes through `visible` or `fields`."""

from datetime import datetime
from typing import Any

from django import template
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString

from approvals.pages import values
from core import wording

register = template.Library()
register.filter("span", wording.span)


@register.filter
def visible(text: object, limit: int = values.LONGEST_TEXT) -> SafeString:
    return values.visible(str(text), limit)


@register.simple_tag
def verbatim_text(text: str, whole_at: str = "") -> SafeString:
    """A request or a reply, which is given more room than a field."""
    shown = values.visible(text, 10 * values.LONGEST_TEXT, lines=10 * values.MOST_LINES, whole_at=whole_at)
    return format_html('<pre class="code">{}</pre>', shown)


@register.simple_tag
def fields(value: Any, whole_at: str = "") -> SafeString:
    return values.Fields(whole_at).render(value)


@register.filter
def when(at: datetime | None, style: str = "relative") -> str:
    """A time that static/times.js puts in the reader's zone: `relative`, `left`, `clock` or `countdown`."""
    if not at:
        return ""
    return format_html('<time datetime="{}" data-style="{}">{}</time>', at.isoformat(), style, wording.moment(at))


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"></use></svg>', static("icons.svg"), name)
