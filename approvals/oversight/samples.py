"""A tool's recent actions, for the editor to try expressions against."""

from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html_join

from approvals import access
from approvals.masking import masked
from approvals.models import Action
from core import exactjson
from core.accounts import names
from core.accounts.models import Role
from core.accounts.roles import visitor
from core.unseen import escaped, one_line
from core.wording import moment, shortened

MOST = 20
LARGEST = 50_000


def samples(request: HttpRequest, name: str) -> HttpResponse:
    names.ensure_valid(name)
    recent = access.actions(visitor(request, Role.MAINTAINER)).filter(tool=name, purged_at=None).order_by("-pk")[:MOST]
    options = [
        (escaped(text), f"{one_line(shortened(action.summary, 70))} ({action.state}, {moment(action.created_at)})")
        for action in recent
        if len(text := _sample(masked(action))) <= LARGEST
    ]
    return HttpResponse(format_html_join("\n", '<option value="{}">{}</option>', options))


def _sample(action: Action) -> str:
    return exactjson.dumps(
        {"args": action.arguments, "result": action.result, "before": (action.before or {}).get("value")}
    )
