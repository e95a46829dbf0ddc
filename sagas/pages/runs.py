"""A run's own page, on which its task is answered too."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access
from approvals.models import Action, Run, Task
from approvals.pages import deciding, lists, live
from core import writes
from core.accounts.models import User
from core.accounts.roles import visitor
from core.errors import Conflict, Invalid, Refusal
from sagas import answers, overview, pivots, undo
from sagas.answers import Answer
from sagas.pages import headings
from sagas.pages.headings import Heading
from sagas.pages.picture import Picture
from sagas.pages.questions import Question
from sagas.plans import MAX_STEPS


def run(request: HttpRequest, run_id: str) -> HttpResponse:
    user, refused = visitor(request), None
    if request.method == "POST" and not (refused := _submit(request, run_id)):
        return redirect("run", run_id)
    heading = headings.of(user, run_id)
    return live.page(
        request,
        "runs/run.html",
        lambda: _context(request, heading) | {"refused": refused, "note": request.POST.get("note", "")},
        watching=_progress(heading.run),
        status=refused.status if refused else 200,
    )


def _progress(run: Run) -> object:
    def tally(**which: Any) -> list[Any]:
        columns = ("state", "waiting_for", "effect")
        return list(Action.objects.filter(**which).values_list(*columns).annotate(Count("pk")).order_by(*columns))

    tasks = list(run.tasks.filter(closed_at=None).order_by("pk").values_list("pk", "owner"))
    return run.state, run.active_at, tasks, tally(run=run), tally(compensates__in=pivots.steps_of(run))


def _context(request: HttpRequest, heading: Heading) -> dict[str, Any]:
    run = heading.run
    picture = Picture(overview.of(run))
    task, others = answers.open_task(run), picture.others
    tasks = run.tasks.select_related("action").defer(*(f"action__{name}" for name in lists.HEAVY)).order_by("pk")
    return {
        "heading": heading,
        "run": run,
        "seen": picture.seen,
        "picture": picture,
        # A plan always fits on one page. A plain run has no limit.
        "page": Paginator(picture.stops, MAX_STEPS).get_page(request.GET.get("page")),
        "others": others[-lists.PAGE_SIZE :],
        "more_others": len(others[: -lists.PAGE_SIZE]),
        "can_undo": picture.can_be_undone and not (run.undoes_id or undo.obstacle_to_run(run)),
        "task": task,
        "question": Question(run, task) if task else None,
        "reviewers": User.objects.reviewers().order_by("username"),
        "desk_tasks": tasks.filter(closed_at=None).exclude(kind__in=Task.OF_A_RUN),
        "answered": tasks.filter(kind__in=Task.OF_A_RUN, closed_at__isnull=False),
    }


def _submit(request: HttpRequest, run_id: str) -> Refusal | None:
    user, given = access.reviewer(visitor(request)), request.POST
    if given.get("answer") not in list(Answer) or not given.get("task"):
        return Invalid("Choose one of the answers.")
    choice = Answer(given["answer"])
    try:
        with writes.writing():
            # Choosing to unwind approves the calls that were shown, so they must be the ones that are made.
            run = access.run(user, run_id, lock=True)
            if choice == Answer.UNWIND and given.get("digest") != undo.preview_run(run).digest:
                raise Conflict("This has changed since you saw it. Look at it again.")
            answers.answer(run_id, choice, note=deciding.note_in(request), task_id=given["task"], by=user)
    except (Conflict, Invalid) as refusal:
        return refusal
    messages.success(request, "Your answer is recorded.")
    return None
