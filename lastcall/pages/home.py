"""The first page: a checklist until Lastcall is set up, and the inbox from then on."""

import shlex
import sysconfig

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access
from approvals.pages import live
from approvals.states import State
from catalog.models import Service, Tool
from core.accounts.models import Agent
from core.accounts.roles import visitor


def home(request: HttpRequest) -> HttpResponse:
    user = visitor(request)
    done = {
        "service": Service.objects.exists(),
        "tools": Tool.objects.filter(current__isnull=False).exists(),
        "agent": Agent.objects.exists(),
        "action": access.actions(user).exclude(state=State.DENIED).exists(),
    }
    is_wanted = (user.is_admin or user.is_maintainer) and not all(done.values())
    if not (is_wanted or live.is_poll(request)):  # someone watching the list sees its last tick
        return redirect("inbox")
    context = {
        "done": done,
        "count": sum(done.values()),
        "site": settings.LASTCALL_URL,
        "home": shlex.quote(str(settings.LASTCALL_HOME)),
        "scripts": shlex.quote(sysconfig.get_path("scripts")),
        "has_database_url": settings.DATABASES["default"]["ENGINE"].endswith("postgresql"),
    }
    return live.page(request, "checklist.html", lambda: context, watching=done)
