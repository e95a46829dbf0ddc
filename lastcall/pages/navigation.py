"""The navigation. A new section is one more line in `GROUPS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from approvals.pages import queue
from core.accounts.models import Role, User
from reconciliation import samples
from reconciliation.pages import desk


@dataclass(frozen=True)
class Section:
    label: str
    url_name: str  # every page below this address belongs to the section
    icon: str  # a symbol in static/icons.svg
    counted: Callable[[User], QuerySet[Any]] | None = None
    role: Role | None = None  # hides the entry only: the view still asks `access`


# These stay in sight on a phone, where the groups fold into a menu.
QUEUES = [
    Section("Inbox", "inbox", "inbox", counted=queue.waiting),
    Section("Desk", "desk", "question", counted=desk.open_tasks),
]
GROUPS = {
    "Activity": [
        Section("Runs", "runs", "runs"),
        Section("History", "history", "clock"),
        Section("Contracts", "violations", "alert", counted=samples.waiting),
        Section("Overview", "overview", "chart"),
    ],
    "Rules": [
        Section("Catalog", "tools", "catalog"),
        Section("Agents", "agents", "agent"),
        Section("Standing approvals", "standing", "check"),
    ],
    "Admin": [
        Section("People", "people", "person", role=Role.ADMIN),
        Section("Notices", "notices", "bell", role=Role.ADMIN),
        Section("Audit", "audit", "eye", role=Role.ADMIN),
    ],
}


def navigation(request: HttpRequest) -> dict[str, Any]:
    """A context processor. It gives a function, so that only templates that show the counts pay for them."""

    def menu() -> dict[str, Any]:
        user = request.user
        if not isinstance(user, User):
            return {}
        return {
            "queues": _entries(QUEUES, user, request.path),
            "groups": {name: _entries(sections, user, request.path) for name, sections in GROUPS.items()},
        }

    return {"navigation": menu}


def _entries(sections: list[Section], user: User, path: str) -> list[dict[str, Any]]:
    return [_entry(section, user, path) for section in sections if section.role in (None, *user.roles)]


def _entry(section: Section, user: User, path: str) -> dict[str, Any]:
    url = reverse(section.url_name)
    count = section.counted(user).count() if section.counted else None
    return {"section": section, "url": url, "count": count, "is_current": path.startswith(url)}


def counts(request: HttpRequest) -> HttpResponse:
    """Keeps the navigation and the banners current on pages that have nothing else to poll for."""
    return render(request, "parts/counts.html")
