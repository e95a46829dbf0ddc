"""A tool's cases, and its test runs."""

from contextlib import suppress
from itertools import groupby
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from approvals import access
from approvals.models import Violation
from approvals.pages import live
from catalog.changes import drafts
from catalog.changes.plans import Unsound
from catalog.contracts import gate, subjects, suites, trials
from catalog.masking import MASK
from catalog.models import Tool, Trial
from catalog.spec.cases import SuiteSpec, percent
from core import exactjson
from core.accounts.models import Role
from core.accounts.roles import visitor
from core.errors import Conflict, Invalid, NotFound, Refusal
from reconciliation.trials import capture, checks
from reconciliation.trials.forms import CaseForm, TermsForm, said

MOST_RUNS = 10


def panel(request: HttpRequest, name: str) -> HttpResponse:
    visitor(request)
    return render(request, "trials/panel.html", _about(drafts.find(name)))


def tests(request: HttpRequest, name: str) -> HttpResponse:
    visitor(request)
    found, refused, terms = drafts.find(name), None, None
    if request.method == "POST":
        user = visitor(request, Role.MAINTAINER)
        try:
            if request.POST.get("do") == "run":
                return redirect("trial", trials.start(name, by=user).pk)
            if (terms := TermsForm(request.POST)).is_valid():
                changes, seen = said(terms), request.POST.get("revision", "")
                suites.change(name, lambda source: source | changes, by=user, seen_revision=seen)
                messages.success(request, "Saved.")
                return redirect("tests", name)
        except (Conflict, Invalid) as refusal:
            refused = refusal
    context = _about(found)
    suite = context["suite"]
    context |= {
        "refused": refused,
        "terms": terms or TermsForm(initial=suite.model_dump(mode="json", exclude={"cases"})),
        "cases": [(one, MASK in (text := exactjson.dumps(one.arguments)), text) for one in suite.cases],
        "runs": Trial.objects.filter(tool=name).defer("subject", "checks").order_by("-pk")[:MOST_RUNS],
    }
    return render(request, "trials/tests.html", context, status=_status(request, refused))


def case(request: HttpRequest, name: str, number: int = 0) -> HttpResponse:
    """`number` counts from 1. Without one, it is a new case."""
    user, tool, source = visitor(request, Role.MAINTAINER), drafts.find(name).tool, suites.of(name)
    cases, refused = source.get("cases", []), None
    revision = request.POST.get("revision", suites.revision(source))
    if request.method != "POST":
        if number > len(cases):
            raise NotFound("There is no such case.")
        form = CaseForm.showing(cases[number - 1] if number else {})
    else:
        form, is_removed = CaseForm(request.POST), request.POST.get("do") == "remove"
        if is_removed or form.is_valid():
            typed = [] if is_removed else [said(form)]

            def edited(stored: dict[str, Any]) -> dict[str, Any]:
                earlier = stored.get("cases", [])
                place = number - 1 if number else len(earlier)
                return stored | {"cases": [*earlier[:place], *typed, *earlier[place + 1 :]]}

            try:
                suites.change(name, edited, by=user, seen_revision=revision if number else None)
            except (Conflict, Invalid) as refusal:
                refused = refusal
            else:
                messages.success(request, "Removed the case." if is_removed else "Saved the case.")
                return redirect("tests", name)
    context = {"tool": tool, "form": form, "number": number, "revision": revision, "refused": refused}
    return render(request, "trials/case.html", context, status=_status(request, refused))


def trial(request: HttpRequest, trial_id: str) -> HttpResponse:
    user = visitor(request)
    found = get_object_or_404(Trial, pk=trial_id)
    if request.method == "POST":
        with suppress(Conflict):  # it ended by itself, and the page says how
            trials.stop(found, by=user)
        return redirect("trial", trial_id)

    def context() -> dict[str, Any]:
        order = (checks.CONTRACT, checks.CASES, checks.REHEARSAL)
        listed = sorted(found.checks, key=lambda check: order.index(check["part"]))
        return {
            "trial": found,
            "parts": [(part, list(alike)) for part, alike in groupby(listed, key=lambda check: check["part"])],
            "sandboxes": [destination.partition(" ")[2] for destination in found.subject["sandboxes"].values()],
            "tool": Tool.objects.exclude(current=None, draft=None).filter(name=found.tool).first(),
        }

    return live.page(
        request, "trials/trial.html", context, watching=None if found.ended_at else (found.state, found.done)
    )


@require_POST
def from_action(request: HttpRequest, action_id: str) -> HttpResponse:
    user = visitor(request, Role.MAINTAINER)
    action = get_object_or_404(access.actions(user), pk=action_id)
    capture.from_action(action, by=user)
    return _captured(request, action.tool)


@require_POST
def from_violation(request: HttpRequest, violation_id: str) -> HttpResponse:
    user = visitor(request, Role.MAINTAINER)
    violation = get_object_or_404(Violation, pk=violation_id)
    capture.from_violation(violation, by=user)
    return _captured(request, violation.tool)


def _captured(request: HttpRequest, name: str) -> HttpResponse:
    messages.success(request, f"It is now a case. The next version of {name} must pass it.")
    return redirect("tests", name)


def _about(found: drafts.Working) -> dict[str, Any]:
    name = found.tool.name
    source, standings, problem = suites.of(name), [], ""
    if source.get("cases"):
        try:
            standings = gate.standings(subjects.with_cases(trials.plan_of_drafts([name]), [name]))
        except Unsound as unsound:
            problem = unsound.message
    suite = SuiteSpec.read(source)
    return {
        "found": found,
        "tool": found.tool,
        "suite": suite,
        "target": percent(suite.target),
        "revision": suites.revision(source),
        "standing": next(iter(standings), None),
        "problem": problem,
    }


def _status(request: HttpRequest, refused: Refusal | None) -> int:
    return refused.status if refused else Invalid.status if request.method == "POST" else 200
