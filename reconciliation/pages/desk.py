"""The desk: every question that waits for a person, and those that Lastcall is still trying to answer itself."""

from itertools import groupby
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access
from approvals.models import Task
from approvals.pages import lists, live
from approvals.states import State
from core.accounts.models import User
from core.accounts.roles import visitor
from core.errors import Conflict
from core.wording import counted
from reconciliation import probes
from reconciliation.pages import outages
from reconciliation.pages.outages import Group, Opened

MOST_PROBING = 20


def open_tasks(user: User) -> QuerySet[Task]:
    return access.tasks(user).filter(closed_at=None)


def desk(request: HttpRequest) -> HttpResponse:
    user = visitor(request)
    is_mine = request.GET.get("owner") == "me"
    tasks = open_tasks(user).filter(owner=user) if is_mine else open_tasks(user)
    columns = ("pk", "kind", "action__service__name", "opened_at", "deadline", "action")
    groups = outages.grouped(Opened(*row) for row in tasks.values_list(*columns))
    if request.method == "POST":
        _probe_together(request, groups)
        return redirect(request.get_full_path())

    places = [(group, member.task_id) for group in groups for member in group.members]
    page = Paginator(places, lists.PAGE_SIZE).get_page(request.GET.get("page"))
    has_task = Exists(open_tasks(user).filter(action=OuterRef("pk")))
    probing = access.actions(user).filter(~has_task, state=State.UNKNOWN)
    probing_count = probing.count()

    def context() -> dict[str, Any]:
        return {
            "page": page,
            "is_mine": is_mine,
            "sections": _sections(user, list(page)),
            "probing": lists.light(probing).order_by("pk")[:MOST_PROBING],
            "probing_count": probing_count,
        }

    watching = ([task_id for _, task_id in page], len(places), probing_count)
    return live.page(request, "desk/desk.html", context, watching=watching)


def _sections(user: User, places: list[tuple[Group, str]]) -> list[dict[str, Any]]:
    """An outage gets a section of its own. Lone tasks that follow one another share one."""
    rows = access.tasks(user).select_related("owner", "action__agent").defer(*(f"action__{f}" for f in lists.HEAVY))
    tasks = rows.annotate(opening=lists.opening_of("run")).in_bulk([task_id for _, task_id in places])
    sections = []
    for outage, members in groupby(places, key=lambda place: place[0] if place[0].is_outage else None):
        listed = [tasks[task_id] for _, task_id in members]
        can_probe = outage and any(task.action and task.action.spec.reconcile.probe for task in listed)
        sections.append({"outage": outage, "tasks": listed, "can_probe": can_probe})
    return sections


def _probe_together(request: HttpRequest, groups: list[Group]) -> None:
    """The form names one task, so that all of its outage is probed, however many pages that fills."""
    user, named = access.reviewer(visitor(request)), request.POST.get("outage")
    group = next((group for group in groups if any(task.task_id == named for task in group.members)), None)
    if group is None:
        raise Conflict("Some of these have just been settled. Look at the list again.")
    count = probes.probe_now([task.action_id for task in group.members if task.action_id], by=user)
    messages.success(request, f"Probing {counted(count, 'action')}. Any that a probe settles will leave this list.")
