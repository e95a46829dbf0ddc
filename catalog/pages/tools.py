"""One tool: what it says, its draft, and its history."""

from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from catalog import listings
from catalog.changes import diffs, drafts, history, majors, suggestions
from catalog.compatibility import joints
from catalog.editor import tool_slots
from catalog.editor.controls import in_words
from catalog.editor.sheets import Sheet
from catalog.models import Service
from catalog.pages import lists
from catalog.spec.tools import ToolSpec
from core.accounts.models import Role
from core.accounts.roles import visitor
from core.errors import Invalid

VERSIONS_A_PAGE = 20


def sheet() -> Sheet:
    return tool_slots.sheet(dict(Service.objects.order_by("name").values_list("name", "kind")))


def said(form: Sheet, source: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What a document says, under the form's own headings and in its words."""
    texts = form.filled(source).texts
    relevant = {slot.path for slot in form.relevant(texts)}
    sections = []
    for section in form.sections:
        lines = [
            (slot, next((one for one in slot.choices if one.value == text), None), text)
            for slot in section.slots
            if slot.path in relevant and (text := in_words(texts[slot.path]))
        ]
        if any(text != slot.default or not section.is_folded for slot, _, text in lines):
            sections.append({"section": section, "lines": lines})
    return sections


def tool(request: HttpRequest, name: str) -> HttpResponse:
    visitor(request)
    found = drafts.find(name)
    if request.method == "POST":
        return _act(request, found)
    current, draft = found.tool.current, found.draft
    versions = found.tool.versions.defer("source", "complete").order_by("-number")
    context = {
        "found": found,
        "tool": found.tool,
        "draft": draft,
        "said": said(sheet(), current.complete if current else found.source),
        "suggestions": suggestions.of(name, draft.suggestions) if draft else [],
        "diff": diffs.lines(current.source, draft.source) if current and draft else [],
        "page": Paginator(versions, VERSIONS_A_PAGE).get_page(request.GET.get("page")),
        "dependents": [(listings.unpinned(label)[0], label) for label in history.dependents(name)],
        "joints": _joints(current.spec) if current else [],
    }
    return render(request, "catalog/tool.html", context)


def _joints(spec: ToolSpec) -> list[tuple[str, str, joints.Joint]]:
    named = {name: listing.spec for name, listing in listings.current(spec.named_tools.values()).items()}
    return [(spec.name, key, joint) for key, joint in joints.of_tool(spec, named).items()]


def _act(request: HttpRequest, found: drafts.Working) -> HttpResponse:
    user, name, seen = visitor(request, Role.MAINTAINER), found.tool.name, request.POST.get("revision", "")
    match request.POST.get("do"):
        case "confirm" | "dismiss":
            lists.settle(request)
        case "discard":
            drafts.discard(name, seen_revision=seen, by=user)
            messages.success(request, f"Discarded the draft of {name}.")
            if not found.tool.current:
                return redirect("tools")
        case "retire":
            history.retire(name, seen_revision=seen, by=user)
            messages.success(request, f"Retired {name}. No agent can call it.")
        case "retire_major":
            majors.retire(name, major := request.POST.get("major", ""), by=user)
            messages.success(request, f"Retired {name}@{major}. No agent can pin it.")
        case _:
            raise Invalid("That isn't something that can be done to a tool.")
    return redirect("tool", name)


def version(request: HttpRequest, name: str, number: int) -> HttpResponse:
    user, found = visitor(request), drafts.find(name)
    if request.method == "POST":
        history.go_back(name, number, by=user)
        return redirect(f"{reverse('publish')}?tool={name}")
    shown = history.version(found.tool, number)
    others = [
        str(one)
        for one in found.tool.versions.exclude(number=number).order_by("-number").values_list("number", flat=True)
    ]
    against = request.GET.get("against", str(number - 1))
    other = history.version(found.tool, int(against)) if against in others else None
    context = {
        "tool": found.tool,
        "version": shown,
        "other": other,
        "others": others,
        "diff": diffs.lines(other.complete if other else None, shown.complete, context=4),
    }
    return render(request, "catalog/version.html", context)
