"""The navigation. A new section is one more line in `SECTIONS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from approvals.pages import inbox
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


SECTIONS = [
    Section("Inbox", "inbox", "inbox", counted=inbox.waiting),
    Section("Desk", "desk", "question", counted=desk.open_tasks),
    Section("Runs", "runs", "runs"),
    Section("History", "history", "clock"),
    Section("Standing", "standing", "check"),
    Section("Overview", "overview", "chart"),
    Section("Contracts", "violations", "alert", counted=samples.waiting),
    Section("Catalog", "tools", "catalog"),
    Section("Agents", "agents", "agent"),
    Section("People", "people", "person", role=Role.ADMIN),
    Section("Audit", "audit", "eye", role=Role.ADMIN),
    Section("Notices", "notices", "bell", role=Role.ADMIN),
]


def navigation(request: HttpRequest) -> dict[str, Any]:
    """A context processor. It gives a function, so that only templates that show the counts pay for them."""

    def entries() -> list[dict[str, Any]]:
        user = request.user
        if not isinstance(user, User):
            return []
        return [_entry(section, user, request.path) for section in SECTIONS if section.role in (None, *user.roles)]

    return {"navigation": entries}


def _entry(section: Section, user: User, path: str) -> dict[str, Any]:
    url = reverse(section.url_name)
    count = section.counted(user).count() if section.counted else None
    return {"section": section, "url": url, "count": count, "is_current": path.startswith(url)}


def counts(request: HttpRequest) -> HttpResponse:
    """Keeps the navigation and the banners current on pages that have nothing else to poll for."""
    return render(request, "parts/counts.html")
